package worker

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/text/instant"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tools/clock"
	"github.com/houston/houston/services/runner/internal/tools/delegate"
)

// waitArgs are a wait's arguments as its start stores them, under the names that a model's tools have.
type waitArgs struct {
	Name string `json:"name,omitempty"`
	// Until is fixed when the wait is first asked for, so that no replay begins it anew.
	Until     time.Time `json:"until,omitzero"`
	Steerable bool      `json:"steerable,omitempty"`
	Agent     string    `json:"agent,omitempty"`
	Input     string    `json:"input,omitempty"`
}

// suspend gives the outcome for a function that is blocked on some waits. If one of them is over at
// once there is none, and the run goes to a new session.
func (s *standIn) suspend(ctx context.Context, waits []*workerv1.Wait) (*runtimes.Outcome, error) {
	if len(waits) == 0 || len(waits) > maxEntries {
		return nil, broken("a suspension needs 1 to %d waits", maxEntries)
	}
	var pending []*eventsv1.Interaction
	var timed, delegations []*call
	over, seen := false, map[string]bool{}
	for _, wait := range waits {
		c := s.journal.calls[wait.GetId()]
		if err := checkID(wait.GetId()); err != nil {
			return nil, err
		} else if seen[wait.GetId()] || (c != nil && (c.wait == nil || c.name != toolOf(wait))) {
			return nil, broken("a wait has the id of another call")
		}
		seen[wait.GetId()] = true
		var err error
		switch {
		case toolOf(wait) == "":
			var asked *eventsv1.Interaction
			asked, err = interactionOf(wait)
			pending = append(pending, asked)
		case c != nil && c.end != nil: // An earlier runner had begun this write.
			over = true
		case wait.GetDelegate() != nil:
			delegations = append(delegations, cmp.Or(c, &call{id: wait.GetId(), wait: &waitArgs{Agent: wait.GetDelegate().GetAgent(), Input: wait.GetDelegate().GetInput()}}))
		case c == nil:
			c, err = s.beginTimed(wait)
			fallthrough
		default:
			timed = append(timed, c)
		}
		if err != nil {
			return nil, err
		}
	}
	children, err := s.delegate(ctx, delegations)
	if err != nil {
		return nil, err
	} else if len(children) > 0 {
		return &runtimes.Outcome{Wait: &eventsv1.Wait{Kind: api.WaitChildren, Children: children}}, nil
	}
	before := len(s.journal.records)
	switch err := s.endSleeps(time.Now()); {
	case err != nil:
		return nil, err
	case over || len(delegations) > 0 || len(s.journal.records) > before:
		return nil, s.dismiss(false)
	case len(pending) > 0:
		return s.awaitPerson(pending)
	}
	return &runtimes.Outcome{Wait: firstOf(timed)}, nil
}

// toolOf is the name under which the stream shows a wait, or "" for one that a person answers.
func toolOf(wait *workerv1.Wait) string {
	switch wait.GetKind().(type) {
	case *workerv1.Wait_Sleep:
		return clock.Sleep.Name
	case *workerv1.Wait_Signal:
		return clock.WaitForSignal.Name
	case *workerv1.Wait_Delegate:
		return delegate.Name
	}
	return ""
}

func interactionOf(wait *workerv1.Wait) (*eventsv1.Interaction, error) {
	if approve := wait.GetApprove(); approve != nil {
		args := cmp.Or(approve.GetArgs(), "{}")
		return &eventsv1.Interaction{Kind: api.InteractionApproval, Id: wait.GetId(), Tool: approve.GetName(), Args: args}, checkCall(approve.GetName(), args, api.MaxBody)
	} else if strings.TrimSpace(wait.GetAsk()) == "" || len(wait.GetAsk()) > api.MaxBody {
		return nil, broken("a question must be text of at most %d MiB", api.MaxBody>>20)
	}
	return &eventsv1.Interaction{Kind: api.InteractionQuestion, Id: wait.GetId(), Text: wait.GetAsk()}, nil
}

// awaitPerson ends the turn as the model loop does.
func (s *standIn) awaitPerson(pending []*eventsv1.Interaction) (*runtimes.Outcome, error) {
	shown, words := s.journal.shown(""), approvals.InWords(pending)
	if s.info.Attempt > 1 { // An earlier one may have said the words.
		if err := s.turn.Sync(shown); err != nil {
			return nil, err
		}
	}
	if shown != "" {
		words = "\n\n" + words
	}
	return &runtimes.Outcome{Result: shown + words, Pending: pending}, s.turn.Text(words)
}

func (s *standIn) beginTimed(wait *workerv1.Wait) (_ *call, err error) {
	args := waitArgs{Steerable: wait.GetSteerable()}
	after := func(seconds float64) time.Time {
		if math.IsNaN(seconds) {
			err = broken("a number of seconds is not a number")
		}
		return time.Now().Add(time.Duration(min(max(seconds, 0), 2*api.MaxWait.Seconds()) * float64(time.Second)))
	}
	if signal := wait.GetSignal(); signal != nil {
		if args.Name, err = events.SignalName(signal.GetName()); signal.TimeoutSeconds != nil {
			args.Until = after(signal.GetTimeoutSeconds())
		}
	} else if until := wait.GetSleep().GetUntil(); until == "" {
		args.Until = after(wait.GetSleep().GetSeconds())
	} else if args.Until, err = instant.Parse(until); args.Until.Before(time.Now()) {
		args.Until = time.Now()
	}
	if args.Until = args.Until.UTC(); err != nil {
		return nil, fmt.Errorf("%s: %w", toolOf(wait), err)
	} else if time.Until(args.Until) > api.MaxWait {
		return nil, fmt.Errorf("%s: a wait lasts at most %d days", toolOf(wait), api.MaxWait/(24*time.Hour))
	}
	return s.begin(wait.GetId(), toolOf(wait), args)
}

// begin stores a wait's start. It needs no mark, since its id shows that it is stored.
func (s *standIn) begin(id, name string, args waitArgs) (*call, error) {
	err := s.record(&eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: &eventsv1.ToolStarted{Id: id, Name: name, Args: asJSON(args)}}})
	return s.journal.calls[id], err
}

// firstOf is the wait for the first signal among some calls, or for the end of any of their sleeps.
func firstOf(timed []*call) *eventsv1.Wait {
	wait := &eventsv1.Wait{Kind: api.WaitSleep, CallId: timed[0].id, IgnoresSteers: true}
	if i := slices.IndexFunc(timed, func(c *call) bool { return c.wait.Name != "" }); i >= 0 {
		wait.Kind, wait.CallId, wait.Signal = api.WaitSignal, timed[i].id, timed[i].wait.Name
	}
	for _, c := range timed {
		wait.IgnoresSteers = wait.IgnoresSteers && !c.wait.Steerable
		counts := c.name == clock.Sleep.Name || c.id == wait.CallId
		if until := c.wait.Until; counts && !until.IsZero() && (wait.Until == nil || until.Before(wait.Until.AsTime())) {
			wait.Until = timestamppb.New(until)
		}
	}
	return wait
}
