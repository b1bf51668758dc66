package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// In characters, how much a page shows of a message, and of a tool's arguments or result.
const (
	messageLength = 200_000
	toolLength    = 4000
)

type kind string

// The kinds of entry.
const (
	kindInput     kind = "input"
	kindWithdrawn kind = "withdrawn"
	kindText      kind = "text"
	kindThinking  kind = "thinking"
	kindTool      kind = "tool"
	kindNote      kind = "note"
	kindFailure   kind = "failure"
)

// entry is one piece of a conversation.
type entry struct {
	id   string
	seq  uint32
	kind kind
	at   time.Time
	text []byte
	// overflow is nil unless the text was streamed.
	overflow *overflow

	// A tool has these, and its result as its text. Its outcome is running, completed, failed or interrupted.
	name, args, outcome string
	took                time.Duration
	step                *step

	// html is the entry as it was last drawn, or empty once it has changed.
	html string
}

// story is what a mission's events add up to: its conversation, and its timeline. It does no I/O.
type story struct {
	agentID string
	mission api.Mission
	// webhook is the URL in sealedWebhook, once that has been opened.
	sealedWebhook *eventsv1.Webhook
	webhook       string
	entries       []*entry
	// seq is that of the last event told.
	seq uint32
	timeline
	// queue is what the mission has queued, but for queuedMore, and paused says that its agent starts none of it.
	queue      []queuedMessage
	queuedMore int
	paused     bool
	// delayed says that all of the queue waits for a time, so that a person may still answer first.
	delayed bool
	// settings are the running leg's, and workerWait is set while the mission has no worker.
	settings   *eventsv1.Settings
	workerWait *api.Wait
	// ask is nil unless the mission waits for a person.
	ask *ask
	// awaited are the children that the turn waits for, and agents those whose missions the reader may open.
	awaited []api.Relative
	agents  []survey.Activity

	// These are about the latest turn: its text in pieces, its tools by id, the entry that is
	// being streamed, and the approvals that the turn before left pending.
	texts   []*entry
	tools   map[string]*entry
	writing *entry
	asked   map[string]string
}

func newStory(agentID string) *story { return &story{agentID: agentID, tools: map[string]*entry{}} }

func (s *story) apply(event *eventsv1.Event) {
	if s.seq = event.GetSeq(); event.GetMark().GetHidden() {
		return
	}
	switch body := event.GetBody().(type) {
	case *eventsv1.Event_Started:
		s.settings = body.Started.GetSettings()
		s.begin(event, body.Started)
	case *eventsv1.Event_Steered:
		s.add(event, kindInput, clip(body.Steered.GetInput(), messageLength))
	case *eventsv1.Event_Queued: // A trail shows only those that never ran.
		s.add(event, kindWithdrawn, textOf(body.Queued, messageLength))
	case *eventsv1.Event_Text:
		s.write(event, kindText, body.Text)
	case *eventsv1.Event_Thinking:
		s.write(event, kindThinking, body.Thinking)
	case *eventsv1.Event_Sync:
		s.dropThinking(event.GetDropThinkingFrom())
		s.replaceText(event, body.Sync)
		if event.GetRestarted() {
			s.add(event, kindNote, "The program was interrupted, and starts again")
		}
	case *eventsv1.Event_Reply:
		s.writing = nil
	case *eventsv1.Event_Warned:
		s.add(event, kindNote, "Warning: "+clip(body.Warned, toolLength))
	case *eventsv1.Event_ToolStarted:
		s.tool(event, body.ToolStarted.GetId(), body.ToolStarted.GetName()).args = clip(indented(body.ToolStarted.GetArgs()), toolLength)
	case *eventsv1.Event_ToolEnded:
		s.endTool(event, body.ToolEnded)
	case *eventsv1.Event_Ended:
		if s.settings = nil; events.Suspends(event) {
			s.suspend(event)
		} else {
			s.end(event, body.Ended)
		}
	}
	s.timeline.apply(event)
}

func (s *story) add(event *eventsv1.Event, kind kind, text string) *entry {
	// Neither a place in the list nor a seq is enough alone: entries are withdrawn, and an event may give several.
	e := &entry{id: fmt.Sprintf("entry-%d-%d", event.GetSeq(), len(s.entries)), seq: event.GetSeq(), kind: kind, at: event.GetTime().AsTime(), text: []byte(text)}
	s.entries, s.writing = append(s.entries, e), nil
	return e
}

func (s *story) begin(event *eventsv1.Event, started *eventsv1.Started) {
	s.mission, s.sealedWebhook = view.Mission(s.agentID, event), started.GetMission().GetWebhook()
	for _, approval := range started.GetApprovals() {
		verdict := "Declined %s"
		if approval.GetApproved() {
			verdict = "Approved %s"
		} else if approval.GetExpired() {
			verdict = "Declined %s: nobody answered"
		}
		s.add(event, kindNote, fmt.Sprintf(verdict, s.asked[approval.GetId()]))
	}
	if started.GetRetries() {
		s.add(event, kindNote, "Retried from its last good step")
	}
	if strings.TrimSpace(started.GetInput()) != "" {
		s.add(event, kindInput, clip(started.GetInput(), messageLength))
	}
	s.writing = nil
}

func (s *story) write(event *eventsv1.Event, kind kind, text string) {
	if s.writing == nil || s.writing.kind != kind {
		if s.writing = s.add(event, kind, ""); kind == kindText {
			s.texts = append(s.texts, s.writing)
		}
	}
	// Past what is shown, the drawing stays as it is.
	if o := s.writing.overflow; o == nil || o.kept < keptLength {
		s.writing.html = ""
	}
	s.writing.write(text)
}

// replaceText keeps the pieces of the turn's text that still stand, each in its place among the tools.
func (s *story) replaceText(event *eventsv1.Event, text string) {
	for i, e := range s.texts {
		rest, stands := e.cutFrom(text)
		if !stands {
			s.withdraw(i)
			break
		}
		text = rest
	}
	if text != "" {
		s.write(event, kindText, text)
	}
}

// dropThinking removes the thinking from an event on, unless that is 0.
func (s *story) dropThinking(from uint32) {
	if from != 0 {
		s.entries, s.writing = slices.DeleteFunc(s.entries, func(e *entry) bool { return e.kind == kindThinking && e.seq >= from }), nil
	}
}

// withdraw removes the turn's pieces of text, from one on.
func (s *story) withdraw(first int) {
	for _, e := range s.texts[first:] {
		e.kind = ""
	}
	s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool { return e.kind == "" })
	s.texts, s.writing = s.texts[:first], nil
}

// tool finds or makes a call's entry. A call that was refused has an end and no start.
func (s *story) tool(event *eventsv1.Event, id, name string) *entry {
	if s.tools[id] == nil {
		e := s.add(event, kindTool, "")
		e.name, e.outcome = clip(name, 200), "running"
		e.step = s.addStep(event, step{class: "tool running", label: e.name, entryID: e.id})
		s.tools[id] = e
	}
	return s.tools[id]
}

func (s *story) endTool(event *eventsv1.Event, ended *eventsv1.ToolEnded) {
	e, outcome := s.tool(event, ended.GetId(), ended.GetName()), "completed"
	if ended.GetFailureType() == events.FailureUnknown {
		outcome = "interrupted"
	} else if ended.GetIsError() {
		outcome = "failed"
	}
	e.text, e.took = []byte(clip(ended.GetContent(), toolLength)), cmp.Or(ended.GetDuration().AsDuration(), event.GetTime().AsTime().Sub(e.at))
	e.settle(outcome)
	delete(s.tools, ended.GetId())
}

func (e *entry) settle(outcome string) {
	e.outcome, e.html = outcome, ""
	e.step.class, e.step.took, e.step.html = "tool "+outcome, e.took, ""
}

// suspend keeps the turn's text and its open calls, since the turn goes on.
func (s *story) suspend(event *eventsv1.Event) {
	s.mission, s.writing = view.Mission(s.agentID, event), nil
	for _, e := range s.tools {
		e.step.total = true // A bar for days would flatten all others.
	}
}

func (s *story) end(event *eventsv1.Event, ended *eventsv1.Ended) {
	s.mission, s.sealedWebhook = view.Mission(s.agentID, event), cmp.Or(s.sealedWebhook, ended.GetMission().GetWebhook())
	for _, e := range s.tools {
		e.settle("interrupted")
	}
	var streamed strings.Builder
	for _, e := range s.texts {
		streamed.Write(e.text)
		e.text = []byte(clip(string(e.text), messageLength))
	}
	switch {
	case s.mission.Status == api.Failed:
		s.add(event, kindFailure, clip(s.mission.Error, toolLength))
	case ended.GetInterrupted():
		s.add(event, kindNote, "Interrupted by a later request")
	case s.mission.Status == api.Canceled:
		s.add(event, kindNote, "Canceled")
	case len(ended.GetPending()) > 0:
		s.await(event, ended.GetPending())
	case !strings.Contains(streamed.String(), view.Clip(ended.GetResult(), messageLength)):
		s.add(event, kindText, clip(ended.GetResult(), messageLength))
	}
	s.mission.Result, s.texts, s.tools, s.writing = "", nil, map[string]*entry{}, nil
}

// await takes back the words in which a turn asks for approvals, since the page has a form for them.
func (s *story) await(event *eventsv1.Event, pending []*eventsv1.Interaction) {
	s.asked = map[string]string{}
	inWords := false
	for _, step := range pending {
		if step.GetKind() == api.InteractionApproval {
			s.asked[step.GetId()] = step.GetTool()
			inWords = inWords || (s.writing != nil && s.writing.kind == kindText && strings.Contains(string(s.writing.text), step.GetId()))
		}
	}
	if !inWords {
		return
	}
	// No reply parts those words from what a worker said just before them.
	if before, cut := strings.CutSuffix(string(s.writing.text), "\n\n"+approvals.InWords(pending)); cut && before != "" {
		s.writing.text, s.writing.html = []byte(before), ""
	} else {
		s.withdraw(len(s.texts) - 1)
	}
	for _, step := range pending {
		if step.GetKind() == api.InteractionQuestion {
			s.add(event, kindText, step.GetText())
		}
	}
}

// status is the mission's, as the console names it.
func (s *story) status() string {
	if s.mission.PendingInteraction != nil {
		return waiting
	}
	return string(s.mission.Status)
}

// pending lists what waits for a person, of one kind.
func (s *story) pending(kind string) (steps []api.Interaction) {
	if s.mission.PendingInteraction != nil {
		steps = slices.Clone(s.mission.PendingInteraction.Steps)
	}
	return slices.DeleteFunc(steps, func(step api.Interaction) bool { return step.Kind != kind })
}

// cancelable reports whether there is a turn, a queued message or an approval to withdraw.
func (s *story) cancelable() bool {
	return s.mission.Status.Active() || len(s.pending(api.InteractionApproval)) > 0
}
