package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// brokenTurnError says why no runner can go on with a turn.
type brokenTurnError string

func (e brokenTurnError) Error() string { return string(e) }

const errLegGone brokenTurnError = "the turn cannot go on, since what it stored before it waited is missing or unreadable"

// leg is the stretch of a turn from one command to the next ending of its lane.
type leg struct {
	turn events.Turn
	lane uint32
	// upTo is the position of that ending, or a later one.
	upTo uint64
}

func legOf(command events.Record, upTo uint64) leg {
	began := events.Begin(command)
	began.Turn.Mission = nil // It can be large, and a turn can have many legs.
	return leg{turn: began.Turn, lane: began.Lane, upTo: upTo}
}

// legsUpTo follows a leg's command back to its turn's first. It returns the legs, oldest first, and
// what their commands amount to.
func (t *turn) legsUpTo(ctx context.Context, span *eventsv1.Span) (legs []leg, _ *eventsv1.Started, _ error) {
	var last *eventsv1.Started
	for {
		command, err := stream.UnlessNotFound(t.log.At(ctx, span.GetStart()))
		started := command.Event.GetStarted()
		if err != nil {
			return nil, nil, err
		} else if started == nil || command.Unreadable || started.GetWoken().GetLeg().GetStart() >= command.Position {
			return nil, nil, errLegGone
		}
		if legs = append(legs, legOf(command, span.GetEnd())); last == nil {
			last = started
		}
		if started.GetWoken() == nil {
			slices.Reverse(legs)
			return legs, joined(started, last), nil
		}
		span = started.GetWoken().GetLeg()
	}
}

// joined is a later leg's command, with what was asked of the turn in its first.
func joined(first, later *eventsv1.Started) *eventsv1.Started {
	if later.GetWoken() == nil {
		return first
	}
	whole := proto.CloneOf(later)
	whole.Input, whole.Mode, whole.Approvals, whole.Previous = first.GetInput(), first.GetMode(), first.GetApprovals(), first.GetPrevious()
	whole.Attachments = first.GetAttachments()
	if whole.GetSettings().GetWorker() != "" { // A replay may pass them to a step, whose arguments must not change.
		whole.Settings.Instructions = first.GetSettings().GetInstructions()
	}
	// The turn before was erased meanwhile. The pointer to it stays, to show what the replies so far were made after.
	if !proto.Equal(first.GetPrevious(), later.GetPrevious()) {
		whole.Gaps = append(whole.Gaps, &eventsv1.Gap{After: later.GetPrevious(), Before: later.GetWoken().GetFirst()})
	}
	return whole
}

// readLeg shows see what a leg stored before its ending, and returns that ending if it is there.
// The leg is intact if none of its events is missing or unreadable.
func (t *turn) readLeg(ctx context.Context, l leg, see func(*eventsv1.Event)) (ending events.Record, intact bool, _ error) {
	seq, intact := l.turn.Seq, true
	for record, err := range t.log.In(l.lane).Read(ctx, l.turn.Start, l.upTo) {
		event := record.Event
		if err != nil {
			return events.Record{}, false, err
		} else if !l.turn.Owns(event) {
			continue
		}
		parts := events.Parts(event)
		intact, seq = intact && !record.Unreadable && parts[0].GetSeq() == seq+1, event.GetSeq()
		if event.GetEnded() != nil {
			return record, intact, nil
		}
		for _, part := range parts {
			see(part)
		}
	}
	return events.Record{}, false, nil
}

// earlierLegs is what a woken turn knows of its past, beside its steps.
type earlierLegs struct {
	// wait is the one that has just ended.
	wait *eventsv1.Wait
	// children counts those of all the waits.
	children int
	// doubted is how many of the steps came before a loss.
	doubted int
}

// readEarlierLegs takes in all that came before a woken turn's command. Only a [brokenTurnError] is for good.
func (t *turn) readEarlierLegs(ctx context.Context) error {
	woken := t.started.GetWoken()
	if woken == nil || t.command.Unreadable {
		return nil
	}
	legs, before, err := t.legsUpTo(ctx, woken.GetLeg())
	if err != nil {
		return err
	}
	t.started = joined(before, t.started)
	t.steers.hear(woken.GetSteers())
	size := 0
	for _, l := range legs {
		ending, intact, err := t.readLeg(ctx, l, func(event *eventsv1.Event) {
			// Other turns have had the scope since, so only the present command knows its files.
			for _, changes := range []*eventsv1.FileChanges{event.GetFileChanges(), event.GetToolEnded().GetChanges()} {
				if changes != nil {
					changes.Workspace = nil
				}
			}
			if t.inherit(event); isRecalled(event) {
				size += proto.Size(event)
			}
		})
		lost, lossErr := t.runner.Log.Damage.LostAfter(ctx, t.log.Partition, l.upTo)
		switch {
		case err != nil, lossErr != nil:
			return errors.Join(err, lossErr)
		case !intact || !events.Suspends(ending.Event) || !t.state.Turn.Owns(ending.Event):
			return errLegGone
		case size > t.runner.MaxHistory:
			return brokenTurnError(fmt.Sprintf("the turn's steps are over the limit of %d MiB: start a new mission", t.runner.MaxHistory>>20))
		case lost:
			t.earlier.doubted = len(t.recorded)
		}
		t.earlier.wait = ending.Event.GetEnded().GetWait()
		t.earlier.children += len(t.earlier.wait.GetChildren())
	}
	return nil
}
