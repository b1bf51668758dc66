package model

import (
	"context"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/tools/clock"
)

// beginWait returns what a call waits for, unless it has its result at once.
func (l *loop) beginWait(ctx context.Context, j job) (*eventsv1.Wait, error) {
	if err := l.intend(ctx, j.call); err != nil {
		return nil, err
	}
	d := j.run(ctx)
	if d.result.Wait != nil {
		return d.result.Wait, nil
	}
	return nil, l.complete(ctx, j, d)
}

// recordAwaited gives their results to the calls that the turn was woken for. It comes before all else,
// since the next suspension would forget them, and needs no tool, which the agent may have lost meanwhile.
func (l *loop) recordAwaited(ctx context.Context) error {
	for _, c := range l.transcript.open() {
		awaited, err := l.turn.Awaited(ctx, c.GetLedgerId())
		if err != nil {
			return err
		} else if awaited == nil {
			continue
		}
		result := clock.Woken(awaited)
		if awaited.Wait.GetKind() == api.WaitChildren {
			result = childResult(awaited.Content, awaited.IsError)
		}
		if err := l.complete(ctx, job{call: c, room: l.room()}, done{result: result}); err != nil {
			return err
		}
	}
	return nil
}
