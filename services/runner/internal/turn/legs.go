package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/usd"
)

// brokenTurnError says why no runner can go on with a turn.
type brokenTurnError string

func (e brokenTurnError) Error() string { return string(e) }

const errLegGone brokenTurnError = "the turn cannot go on, since what it stored before it waited is missing or unreadable"

// earlierLegs is what a woken turn knows of its past, beside its steps.
type earlierLegs struct {
	// wait is the one that has just ended.
	wait *eventsv1.Wait
	// children counts those of all the waits.
	children int
	// doubted is how many of the steps came before a loss.
	doubted int
	// delegated is what their children have used.
	delegated *eventsv1.Usage
}

// legsRoom is the memory, in bytes, for what a runner keeps of all suspended turns.
const legsRoom = 32 << 20

// legsRead is the fold of a turn's legs up to one. A runner keeps it, so that the next wake reads only the legs after that.
type legsRead struct {
	upTo *eventsv1.Span
	// first and last are those legs' commands.
	first, last *eventsv1.Started
	// own is what the mission had used before the turn, with what the turn's own calls have.
	own *eventsv1.Usage
	// size is that of the steps.
	size int

	// The rest is the turn's fields as they were after those legs.
	recorded []*eventsv1.Event
	shown    shown
	steers   map[uint64]bool
	earlier  earlierLegs
	attached bool
}

// readEarlierLegs takes in all that came before a woken turn's command. Only a [brokenTurnError] is for good.
func (t *turn) readEarlierLegs(ctx context.Context) error {
	woken := t.started.GetWoken()
	if woken == nil || t.command.Unreadable {
		return nil
	}
	loan := t.runner.Memory.legs.Borrow(ctx, t.past(), t.command, strconv.FormatUint(woken.GetFirst(), 10))
	read := loan.Value
	chain, err := t.past().Legs(ctx, woken.GetLeg(), read.upTo)
	if errors.Is(err, past.ErrLegGone) {
		return errLegGone
	} else if err != nil {
		return err
	}
	if chain.First != nil && chain.First.GetWoken() == nil {
		read = legsRead{first: chain.First, own: chain.Legs[0].Used}
	}
	read.upTo, read.last = woken.GetLeg(), cmp.Or(chain.Last, read.last)
	t.started = past.Joined(past.Joined(read.first, read.last), t.started)
	t.recorded, t.shown, t.steers.isRead, t.earlier, t.attached = read.recorded, read.shown, read.steers, read.earlier, read.attached
	if err := t.readLegs(ctx, chain.Legs, &read); err != nil {
		return err
	}
	if read.last != read.first { // Most turns that wait do so once.
		read.recorded, read.shown, read.steers, read.earlier, read.attached = t.recorded, t.shown.clone(), maps.Clone(t.steers.isRead), t.earlier, t.attached
		t.recorded = slices.Clip(t.recorded)
		loan.Keep(read, past.Memory(len(read.recorded)+3, read.size+proto.Size(read.first)+proto.Size(read.last)+proto.Size(read.earlier.wait)))
	}
	t.steers.hear(woken.GetSteers())
	t.earlier.delegated = usedBeyond(t.started.GetMission().GetUsage(), read.own)
	return nil
}

func (t *turn) readLegs(ctx context.Context, legs []past.Leg, read *legsRead) error {
	for _, l := range legs {
		ending, intact, err := t.past().ReadLeg(ctx, l, func(event *eventsv1.Event) {
			// Other turns have had the scope since, so only the present command knows its files.
			past.DropManifest(event)
			if usage := event.GetReply().GetUsage(); usage != nil {
				read.own = events.AddUsage(read.own, usage)
			}
			if t.inherit(event); past.IsRecalled(event) {
				read.size += proto.Size(event)
			}
		})
		lost, lossErr := t.runner.Log.Damage.LostAfter(ctx, t.log.Partition, l.UpTo)
		switch {
		case err != nil, lossErr != nil:
			return errors.Join(err, lossErr)
		case !intact || !events.Suspends(ending.Event) || !t.state.Turn.Owns(ending.Event):
			return errLegGone
		case read.size > t.runner.MaxHistory:
			return brokenTurnError(fmt.Sprintf("the turn's steps are over the limit of %d MiB: start a new mission", t.runner.MaxHistory>>20))
		case lost:
			t.earlier.doubted = len(t.recorded)
		}
		t.earlier.wait = ending.Event.GetEnded().GetWait()
		t.earlier.children += len(t.earlier.wait.GetChildren())
	}
	return nil
}

// usedBeyond is what a sum has beside a part of it, or nil. It has no cost unless the sum has.
func usedBeyond(sum, part *eventsv1.Usage) *eventsv1.Usage {
	minus := func(count func(*eventsv1.Usage) uint64) uint64 { return count(sum) - min(count(sum), count(part)) }
	rest := &eventsv1.Usage{
		ContextTokens: minus((*eventsv1.Usage).GetContextTokens), OutputTokens: minus((*eventsv1.Usage).GetOutputTokens),
		CachedTokens: minus((*eventsv1.Usage).GetCachedTokens), CacheWriteTokens: minus((*eventsv1.Usage).GetCacheWriteTokens),
	}
	if sum.GetCost() == part.GetCost() && rest.GetContextTokens()+rest.GetOutputTokens() == 0 {
		return nil
	} else if sum.GetCost() != "" {
		rest.Cost = usd.Of(sum.GetCost()).Minus(usd.Of(part.GetCost())).String()
	}
	return rest
}
