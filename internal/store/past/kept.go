package past

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/ops/recent"
	"github.com/houston/houston/internal/store/damage"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// decodedEvent is about what an event takes in memory beyond its size in protobuf's encoding.
const decodedEvent = 700

// Memory is about what so many events take once decoded, given their size in protobuf's encoding.
func Memory(count, size int) int { return count*decodedEvent + size + size/4 }

// Kept holds what a runner has read for one command, so that a later command need not read it again.
// It hands that out only once the log has shown that reading it again would give the same.
type Kept[T any] struct {
	cache *recent.Cache[keptKey, kept[T]]
}

type keptKey struct {
	agent events.Agent
	name  string
}

type kept[T any] struct {
	value T
	// The value was read for the command of this stamp and mission, when these losses were known.
	stamp   stream.Stamp
	mission string
	losses  []damage.Loss
	// others are the turns that it has of any mission.
	others []*recalled
}

// NewKept makes one with room for so many bytes.
func NewKept[T any](room int) Kept[T] { return Kept[T]{recent.New[keptKey, kept[T]](room)} }

// Loan is a kept value while one reader has it. Any other reader finds none meanwhile.
type Loan[T any] struct {
	// Value is zero if nothing was kept, or if that may no longer hold.
	Value T

	from Kept[T]
	key  keptKey
	next kept[T]
}

// Borrow takes what is kept under a name, for the turn or leg that a command begins.
func (k Kept[T]) Borrow(ctx context.Context, r Reader, command events.Record, name string) *Loan[T] {
	loan := &Loan[T]{from: k, key: keptKey{r.log.Agent, name}}
	old, found := k.cache.Take(loan.key)
	_, err := r.damage.LostAfter(ctx, r.log.Partition, 0) // It brings the known losses up to date.
	loan.next = kept[T]{
		stamp:   stream.Stamp{Position: command.Position, OperationID: command.Event.GetOperationId()},
		mission: command.Event.GetMissionId(), losses: r.damage.KnownLosses(r.log.Partition),
	}
	sameLoss := func(a, b damage.Loss) bool { return a.Before == b.Before }
	if found && err == nil && slices.EqualFunc(old.losses, loan.next.losses, sameLoss) && old.stands(ctx, r) {
		loan.Value = old.value
	}
	return loan
}

// Keep ends the loan with a value that has events of the command's own mission only, and takes so much memory.
func (l *Loan[T]) Keep(value T, memory int) {
	l.next.value = value
	l.from.cache.Put(l.key, l.next, memory)
}

// stands is false if it cannot tell. A restore gives a position to another event, but never with the same operation
// id, and all that was read lies before the stamp. An erasure is stored before anything goes.
func (k kept[T]) stands(ctx context.Context, r Reader) bool {
	if message, err := r.log.Message(ctx, k.stamp.Position); err != nil || message.Stamp() != k.stamp {
		return false
	}
	erased, err := r.log.AnyErasure(ctx, k.stamp.Position, k.isTakenBy)
	return err == nil && !erased
}

func (k kept[T]) isTakenBy(erasure *eventsv1.Erased) bool {
	missions, oldest := map[string]bool{k.mission: true}, k.stamp.Position
	for _, turn := range k.others { // A mission's newest comes first, and a floor takes no mission that has an event above it.
		if !missions[turn.MissionID] {
			missions[turn.MissionID], oldest = true, min(oldest, turn.End)
		}
	}
	unreadable := proto.Size(erasure) == 0
	return unreadable || oldest < erasure.GetFloor() || TakesAny(erasure, missions)
}

// TakesAny reports whether an erasure names one of some missions, or removes their agent.
func TakesAny(erasure *eventsv1.Erased, missions map[string]bool) bool {
	return erasure.GetRemoved() || missions[erasure.GetMissionId()] || slices.ContainsFunc(erasure.GetGone(), func(gone *eventsv1.Gone) bool {
		return slices.ContainsFunc(gone.GetMissionIds(), func(id string) bool { return missions[id] })
	})
}
