package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tools/clock"
)

// endWaits stores the ends of the waits that the turn was woken for, before any worker reads the journal.
func (s *standIn) endWaits(ctx context.Context) error {
	for _, c := range s.journal.waits {
		awaited, err := s.turn.Awaited(ctx, c.id)
		if err == nil && awaited != nil {
			err = s.endWait(ctx, c, awaited)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *standIn) endWait(ctx context.Context, c *call, awaited *runtimes.Awaited) error {
	switch until := awaited.Wait.GetUntil().AsTime(); {
	case awaited.Wait.GetKind() == api.WaitChildren:
		return s.endDelegation(c, awaited.Content, awaited.IsError)
	case awaited.Cause == events.WokenBySteer:
		return s.endSteerable(ctx)
	case awaited.IsError:
		return fmt.Errorf("the signal %q came, but cannot be read: %s", c.wait.Name, awaited.Content)
	case awaited.Cause == events.WokenBySignal:
		return s.finish(c, &workerv1.End{Result: cmp.Or(awaited.Content, "null")})
	case c.wait.Name != "" && c.wait.Until.Equal(until):
		return cmp.Or(s.fail(c, failureTimeout, fmt.Sprintf("the time ran out before the signal %q came", c.wait.Name)), s.endSleeps(until))
	default:
		return s.endSleeps(until)
	}
}

func (s *standIn) endSleeps(by time.Time) error {
	for _, c := range s.journal.waits {
		if c.name == clock.Sleep.Name && !c.wait.Until.After(by) {
			if err := s.finish(c, &workerv1.End{Result: "null"}); err != nil {
				return err
			}
		}
	}
	return nil
}

// endSteerable reads the message too, or it would wake the next such wait again.
func (s *standIn) endSteerable(ctx context.Context) error {
	err := s.readSteers(ctx)
	for _, c := range s.journal.waits {
		if c.wait.Steerable && c.age != thisLeg && err == nil {
			err = s.fail(c, failureSteered, "a message ended the wait early")
		}
	}
	return err
}

// finish stores a wait's end, unless an earlier attempt has.
func (s *standIn) finish(c *call, end *workerv1.End) error {
	if c.end != nil {
		return nil
	}
	return s.record(c.ending(end))
}

func (s *standIn) fail(c *call, kind, message string) error {
	return s.finish(c, &workerv1.End{Failure: &workerv1.Failure{Type: kind, Message: message}})
}
