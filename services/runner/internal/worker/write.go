package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/usd"
)

// The protocol's limits. Those of names and warnings are in characters.
const (
	maxEntries = 1000
	maxName    = 128
	maxArgs    = 64 << 10
	maxResult  = 4 << 20
	maxWarning = 1000
	maxError   = 16_000
)

func broken(format string, args ...any) error {
	return fmt.Errorf("the worker sent what cannot be stored: "+format, args...)
}

// write stores a write. It returns the leg's outcome or failure, if the write ends it.
func (s *standIn) write(ctx context.Context, write *workerv1.Write) (*runtimes.Outcome, error) {
	if write.GetNumber() == 0 || len(write.GetEntries()) > maxEntries {
		return nil, broken("a write needs a number, and may have %d entries", maxEntries)
	}
	for _, entry := range write.GetEntries() {
		if err := s.entry(entry); err != nil {
			return nil, err
		}
	}
	if write.GetHold() && write.GetThen() == nil && !slices.ContainsFunc(write.GetEntries(), func(entry *workerv1.Entry) bool { return entry.GetEnd() == nil }) {
		s.hold()
		return nil, nil
	}
	if err := s.flush(); err != nil {
		return nil, err
	}
	switch then := write.GetThen().(type) {
	case *workerv1.Write_ChangeFile:
		return nil, s.changeFile(ctx, then.ChangeFile)
	case *workerv1.Write_Result:
		return &runtimes.Outcome{Result: then.Result}, nil
	case *workerv1.Write_Error:
		return nil, errors.New(view.Clip(cmp.Or(then.Error, "the agent's function failed"), maxError))
	case *workerv1.Write_Suspend:
		return s.suspend(ctx, then.Suspend.GetWaits())
	case *workerv1.Write_Release:
		return nil, s.dismiss(false)
	}
	return nil, nil
}

func (s *standIn) entry(entry *workerv1.Entry) error {
	switch body := entry.GetBody().(type) {
	case *workerv1.Entry_Start:
		return s.start(body.Start)
	case *workerv1.Entry_End:
		return s.end(body.End)
	case *workerv1.Entry_Text:
		return s.stream(entry, body.Text, func(piece string) *eventsv1.Event { return &eventsv1.Event{Body: &eventsv1.Event_Text{Text: piece}} })
	case *workerv1.Entry_Thinking:
		return s.stream(entry, body.Thinking, func(piece string) *eventsv1.Event {
			return &eventsv1.Event{Body: &eventsv1.Event_Thinking{Thinking: piece}}
		})
	case *workerv1.Entry_Warning:
		return s.output(entry, &eventsv1.Event{Body: &eventsv1.Event_Warned{Warned: view.Clip(body.Warning, maxWarning)}})
	case *workerv1.Entry_Usage:
		return s.usage(entry, body.Usage)
	}
	return broken("an entry is of a kind that this server does not know")
}

func (s *standIn) usage(entry *workerv1.Entry, used *workerv1.Usage) error {
	usage := &eventsv1.Usage{ContextTokens: uint64(used.GetInputTokens()), OutputTokens: uint64(used.GetOutputTokens()), CachedTokens: uint64(used.GetCachedTokens())}
	if used.GetCost() != "" {
		cost, err := usd.Parse(used.GetCost())
		if err != nil {
			return broken("the cost %w", err)
		}
		usage.Cost = cost.String()
	}
	reply := &eventsv1.Reply{Provider: "worker", Model: view.Clip(used.GetModel(), maxName), Usage: usage}
	return s.output(entry, &eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: reply}})
}

func (s *standIn) start(start *workerv1.Start) error {
	mark := s.journal.session.Next()
	if mark == nil {
		return nil
	}
	args := cmp.Or(start.GetArgs(), "{}")
	if err := cmp.Or(checkID(start.GetId()), checkCall(start.GetName(), args, maxArgs)); err != nil {
		return err
	}
	again := s.journal.calls[start.GetId()]
	switch mark.Hidden = start.GetHidden() || again != nil; {
	case again == nil:
	case again.end != nil || again.wait != nil:
		return broken("the step %q has the id of a call that has ended, or of a wait", start.GetName())
	case again.spoke:
		if err := cmp.Or(s.flush(), s.turn.Sync(s.journal.shown(again.id))); err != nil {
			return err
		}
	}
	return s.add(&eventsv1.Event{Mark: mark, Body: &eventsv1.Event_ToolStarted{ToolStarted: &eventsv1.ToolStarted{Id: start.GetId(), Name: start.GetName(), Args: args}}})
}

func checkID(id string) error {
	if !ids.Valid(id, ids.Long) {
		return broken("a call's id must be %d digits of lowercase hex", ids.Long)
	}
	return nil
}

func checkCall(name, args string, limit int) error {
	switch {
	case strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > maxName:
		return broken("a call's name must be 1 to %d characters", maxName)
	case len(args) > limit || !strings.HasPrefix(strings.TrimSpace(args), "{") || !json.Valid([]byte(args)):
		return broken("the arguments of %q must be a JSON object of at most %d KiB", name, limit>>10)
	}
	return nil
}

func (s *standIn) end(end *workerv1.End) error {
	mark := s.journal.session.Next()
	if mark == nil {
		return nil
	}
	c, failure := s.journal.calls[end.GetId()], end.GetFailure()
	switch {
	case c != nil && proto.Equal(c.end, end): // It was held.
		return nil
	case c == nil || c.end != nil || c.wait != nil:
		return broken("the end of a step that is not open")
	case len(end.GetResult())+len(failure.GetType())+len(failure.GetMessage())+len(failure.GetDetails()) > maxResult:
		return broken("the outcome of the step %q is over %d MiB", c.name, maxResult>>20)
	case failure == nil && !json.Valid([]byte(end.GetResult())):
		return broken("the result of the step %q is not JSON", c.name)
	}
	event := c.ending(end)
	event.Mark, mark.Hidden = mark, c.hidden
	if err := s.add(event); err != nil {
		return err
	}
	outcome := "returned"
	if failure.GetType() == failureUnknown {
		outcome = "unknown"
	} else if failure != nil {
		outcome = "raised"
	}
	metrics.WorkerSteps.WithLabelValues(outcome).Inc()
	return nil
}

// stream stores an event for each piece that a frame can hold.
func (s *standIn) stream(entry *workerv1.Entry, text string, wrap func(piece string) *eventsv1.Event) error {
	if text == "" {
		return nil
	}
	for _, piece := range jsonline.Split(text) {
		if err := s.output(entry, wrap(piece)); err != nil {
			return err
		} else if s.journal.streamed > runtimes.MaxOutput {
			return runtimes.ErrTooMuchOutput
		}
	}
	return nil
}

func (s *standIn) output(entry *workerv1.Entry, event *eventsv1.Event) error {
	if event.Mark = s.journal.session.Next(); event.Mark == nil {
		return nil
	} else if step := entry.GetStep(); step != "" && s.journal.calls[step] == nil {
		return broken("an output of a step that has not started")
	}
	event.Mark.Step, event.Mark.Output = entry.GetStep(), entry.GetOutput()
	return s.add(event)
}
