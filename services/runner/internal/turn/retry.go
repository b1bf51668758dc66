package turn

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

var (
	errNothingToRetry = errors.New("the turn that failed is no longer stored, so it cannot be retried: send a message to go on")
	errRetryInDoubt   = errors.New("outcome unknown: stored events were lost or damaged, so a retry could run a call twice: send a message to go on")
	errRetryElsewhere = errors.New("the turn that failed made calls as another kind of agent, so this one could run them twice: send a message to go on")
)

// takeUpFailed gives a retry what was asked of the turn that it carries on. It returns the failed turns, newest first.
func (t *turn) takeUpFailed(ctx context.Context) (failed []runtimes.Past, _ error) {
	if !t.started.GetRetries() {
		return nil, nil
	}
	// Turns are matched by their pointers, since a retry that never ran has taken a number too.
	next := t.started
	for turn, err := range t.past().Before(ctx, t.started, t.runner.MaxHistory) { // Its own copies, since it changes them.
		switch {
		case err != nil:
			return nil, err
		case turn.MissionID != t.command.Event.GetMissionId() || turn.End != next.GetPrevious().GetEnd() || turn.Ended.GetStatus() != eventsv1.Status_STATUS_FAILED:
			return nil, errNothingToRetry
		case turn.Partial || turn.Doubted || events.LacksSteps(turn.Ended.GetError()):
			return nil, errRetryInDoubt
		case !directory.SameRuntime(turn.Command.GetSettings(), t.started.GetSettings()) && slices.ContainsFunc(turn.Steps, isCall):
			return nil, errRetryElsewhere
		}
		if failed, next = append(failed, turn), turn.Command; !next.GetRetries() {
			t.carryOn(failed)
			return failed, nil
		}
	}
	return nil, errNothingToRetry
}

func (t *turn) carryOn(failed []runtimes.Past) {
	t.writing.Lock()
	defer t.writing.Unlock()
	asked := failed[len(failed)-1].Command
	t.started = proto.CloneOf(t.started)
	t.started.Input, t.started.Mode, t.started.Attachments = asked.GetInput(), asked.GetMode(), asked.GetAttachments()
	// The model loop and workers fold the history. A Go runtime that only reads Recorded must not act twice either.
	if t.started.GetSettings().GetProgram() == "" {
		return
	}
	for _, turn := range failed {
		for _, step := range turn.Steps {
			past.DropManifest(step)
		}
		if t.recorded = slices.Concat(turn.Steps, t.recorded); t.earlier.doubted > 0 {
			t.earlier.doubted += len(turn.Steps)
		}
	}
}

func isCall(step *eventsv1.Event) bool { return step.GetToolStarted() != nil }
