package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// take is a turn as the model loop sees it, within the rehearsal's own. Nobody watches it, so it streams nothing.
type take struct {
	runtimes.Turn
	info     runtimes.Info
	history  []runtimes.Past
	recorded []*eventsv1.Event
	// hindered says that the turn was stopped by something other than its model.
	hindered bool
}

func (t *take) Info() runtimes.Info                              { return t.info }
func (t *take) Recorded() []*eventsv1.Event                      { return t.recorded }
func (t *take) History(context.Context) ([]runtimes.Past, error) { return t.history, nil }

func (*take) Awaited(context.Context, string) (*runtimes.Awaited, error) { return nil, nil }
func (*take) Steer(context.Context) ([]*eventsv1.Event, error)           { return nil, nil }
func (*take) Text(string) error                                          { return nil }
func (*take) Thinking(string) error                                      { return nil }
func (*take) Sync(string) error                                          { return nil }
func (*take) Restart() error                                             { return nil }

func (t *take) Afford(ctx context.Context, priced bool) error {
	err := t.Turn.Afford(ctx, priced)
	t.hindered = t.hindered || err != nil
	return err
}

// spoiled returns the failure of a run if that says nothing of the model.
func (t *take) spoiled(ctx context.Context, failure error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if t.hindered || errors.Is(failure, runtimes.ErrHandOver) {
		return failure
	}
	return nil
}

// replayTake is a turn of the candidate's.
type replayTake struct {
	*take
	answer    *answer
	recording *recording
	// otherFiles says that some file could not be made as the source had it. Calls that run together set it.
	otherFiles atomic.Bool
	// written is the manifest of the last step that has one, in this attempt.
	written *eventsv1.Blob
	// refusal is the result of a call that the candidate's tool turns down by its arguments alone, or nil.
	refusal func(*eventsv1.ToolCall) *tool.Result

	catchingUp sync.Mutex
	// caughtUp is how many of the source's meanwhile were done to the copy.
	caughtUp int
}

// divergedError stops a turn at a call for which there is no result.
type divergedError struct{ call *eventsv1.ToolCall }

func (e divergedError) Error() string {
	return fmt.Sprintf("stopped at a call of %s that has no recorded result, and was not run", e.call.GetName())
}

// Record stops the turn at the intent of a call that it cannot answer. Intents come in order, even of calls that run together.
func (t *replayTake) Record(step *eventsv1.Event) error {
	if started := step.GetToolStarted(); started != nil {
		call := &eventsv1.ToolCall{LedgerId: started.GetId(), Name: started.GetName(), Args: started.GetArgs()}
		if !t.recording.allows(call, t.answer.source) && t.refusal(call) == nil {
			return divergedError{call}
		}
	}
	t.match(step.GetReply().GetToolCalls())
	if err := t.Turn.Record(step); err != nil {
		return err
	}
	t.answer.steps = append(t.answer.steps, step)
	if manifest := step.GetToolEnded().GetChanges().GetWorkspace(); manifest != nil {
		t.written = manifest
	}
	return nil
}

func (t *replayTake) RecordSoon(step *eventsv1.Event) error { return t.Record(step) }

// match gives each call the id of the first recorded one of its like that has no match yet, before the reply is
// stored. So a match outlasts a takeover, and the recorded approvals and results name the candidate's calls too.
func (t *replayTake) match(calls []*eventsv1.ToolCall) {
	if len(calls) == 0 {
		return
	}
	free := map[callKey][]string{}
	for _, call := range without(t.answer.source.calls, callsOf(t.answer.steps)) {
		key := keyOf(call.GetName(), call.GetArgs())
		free[key] = append(free[key], call.GetLedgerId())
	}
	for _, call := range calls {
		if key := keyOf(call.GetName(), call.GetArgs()); len(free[key]) > 0 {
			call.LedgerId, free[key] = free[key][0], free[key][1:]
		}
	}
}

// Steer gives each recorded message once the candidate has replied as often as the source had.
func (t *replayTake) Steer(context.Context) (steps []*eventsv1.Event, _ error) {
	for _, unread := range t.answer.unreadSteers() {
		if unread.after > messages(t.answer.steps...) {
			break
		}
		if err := t.Turn.Record(rehearsed(&eventsv1.Rehearsed{Body: &eventsv1.Rehearsed_Steer{Steer: unread.input}})); err != nil {
			return nil, err
		}
		steps = append(steps, steered(unread.input))
	}
	t.answer.steps = append(t.answer.steps, steps...)
	return steps, nil
}

// manifest names the throwaway files as they now are.
func (t *replayTake) manifest() *eventsv1.Blob {
	if t.written != nil {
		return t.written
	}
	return workspace.Current(t.info.Command, t.recorded)
}

func callsOf(steps []*eventsv1.Event) (calls []*eventsv1.ToolCall) {
	for _, step := range steps {
		calls = append(calls, step.GetReply().GetToolCalls()...)
	}
	return calls
}

// without leaves out the calls that have a match among others.
func without(calls, others []*eventsv1.ToolCall) []*eventsv1.ToolCall {
	matched := map[string]bool{}
	for _, other := range others {
		matched[other.GetLedgerId()] = true
	}
	return slices.DeleteFunc(slices.Clone(calls), func(call *eventsv1.ToolCall) bool { return matched[call.GetLedgerId()] })
}

func rehearsed(step *eventsv1.Rehearsed) *eventsv1.Event {
	return &eventsv1.Event{Body: &eventsv1.Event_Rehearsed{Rehearsed: step}}
}

func steered(input string) *eventsv1.Event {
	return &eventsv1.Event{Body: &eventsv1.Event_Steered{Steered: &eventsv1.Steered{Input: input}}}
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
