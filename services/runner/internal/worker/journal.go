package worker

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// The types of the failures that a runner gives, or counts.
const (
	failureUnknown  = events.FailureUnknown
	failureTimeout  = "SignalTimeout"
	failureSteered  = "Steered"
	failureDelegate = "DelegateFailed"
)

// age says which part of a run an event is from.
type age int

const (
	earlierTurn age = iota
	earlierLeg
	thisLeg
)

// journal is the fold of a run's events.
type journal struct {
	records []*workerv1.Record
	calls   map[string]*call
	// waits are the calls that suspend the turn, in order.
	waits []*call
	// outputs is how many of those made outside steps are stored.
	outputs uint32
	// messages are what people have said since the run began.
	messages []*workerv1.Message
	size     int

	// text is what this turn's stream shows, and streamed all the bytes that it was sent.
	text     []passage
	streamed int

	session pools.Session
}

type call struct {
	id, name string
	age      age
	began    time.Time
	hidden   bool
	// end is nil while the call is open.
	end *workerv1.End
	// spoke says that the step's present try has streamed something.
	spoke bool

	// wait is set on a wait, and task once a remote agent has accepted it.
	wait *waitArgs
	task *eventsv1.Child
}

// passage is text, and the step that streamed it, if one did.
type passage struct{ step, text string }

func (j *journal) apply(event *eventsv1.Event, from age) {
	mark := event.GetMark()
	j.size, j.outputs = j.size+proto.Size(event), max(j.outputs, mark.GetOutput())
	if from == thisLeg {
		j.session.Apply(event)
	}
	switch body := event.GetBody().(type) {
	case *eventsv1.Event_ToolStarted:
		j.applyStart(event, from)
	case *eventsv1.Event_ToolEnded:
		j.end(endOf(body.ToolEnded))
	case *eventsv1.Event_Text:
		if j.speak(mark.GetStep(), body.Text, from); from != earlierTurn {
			j.text = append(j.text, passage{mark.GetStep(), body.Text})
		}
	case *eventsv1.Event_Thinking:
		j.speak(mark.GetStep(), body.Thinking, from)
	case *eventsv1.Event_Steered:
		j.hear(body.Steered.GetInput())
	case *eventsv1.Event_Delegated:
		if c := j.calls[body.Delegated.GetCallId()]; c != nil {
			c.task = body.Delegated
		}
	}
}

func (j *journal) applyStart(event *eventsv1.Event, from age) {
	started := event.GetToolStarted()
	if again := j.calls[started.GetId()]; again != nil {
		if again.spoke {
			j.text = slices.DeleteFunc(j.text, func(p passage) bool { return p.step == again.id })
		}
		again.spoke = false
		return
	}
	c := j.start(started.GetId(), started.GetName())
	if c.age, c.hidden, c.began = from, event.GetMark().GetHidden(), time.Now(); event.GetTime() != nil {
		c.began = event.GetTime().AsTime()
	}
	if event.GetMark() == nil { // The runner's own words, and so a wait.
		c.wait, j.waits = &waitArgs{}, append(j.waits, c)
		_ = json.Unmarshal([]byte(started.GetArgs()), c.wait)
	}
}

func (j *journal) start(id, name string) *call {
	if j.calls == nil {
		j.calls = map[string]*call{}
	}
	j.calls[id] = &call{id: id, name: name}
	j.records = append(j.records, &workerv1.Record{Body: &workerv1.Record_Start{Start: &workerv1.Start{Id: id, Name: name}}})
	return j.calls[id]
}

func (j *journal) end(end *workerv1.End) {
	if c := j.calls[end.GetId()]; c != nil {
		c.end = end
		j.records = append(j.records, &workerv1.Record{Body: &workerv1.Record_End{End: end}})
	}
}

func (j *journal) speak(step, text string, from age) {
	if from == earlierTurn {
		return
	}
	if j.streamed += len(text); j.calls[step] != nil {
		j.calls[step].spoke = true
	}
}

func (j *journal) hear(input string) {
	if strings.TrimSpace(input) != "" {
		j.messages = append(j.messages, &workerv1.Message{Role: api.RoleUser, Content: input})
	}
}

// shown is the turn's text, without that of one step if it is named.
func (j *journal) shown(without string) string {
	var text strings.Builder
	for _, p := range j.text {
		if without == "" || p.step != without {
			text.WriteString(p.text)
		}
	}
	return text.String()
}

// ending is the event that stores a call's end.
func (c *call) ending(end *workerv1.End) *eventsv1.Event {
	ended := &eventsv1.ToolEnded{Id: c.id, Name: c.name, Content: end.GetResult(), Duration: durationpb.New(time.Since(c.began))}
	if failure := end.GetFailure(); failure != nil {
		ended.IsError, ended.Content = true, failure.GetType()+": "+failure.GetMessage()
		ended.FailureType, ended.FailureDetails = failure.GetType(), failure.GetDetails()
	}
	return &eventsv1.Event{Body: &eventsv1.Event_ToolEnded{ToolEnded: ended}}
}

// endOf reads what ending wrote.
func endOf(ended *eventsv1.ToolEnded) *workerv1.End {
	if !ended.GetIsError() {
		return &workerv1.End{Id: ended.GetId(), Result: ended.GetContent()}
	}
	message := strings.TrimPrefix(ended.GetContent(), ended.GetFailureType()+": ")
	return &workerv1.End{Id: ended.GetId(), Failure: &workerv1.Failure{Type: ended.GetFailureType(), Message: message, Details: ended.GetFailureDetails()}}
}
