package eventlog

import (
	"fmt"
	"sync/atomic"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// A NATS at its limit refuses the very event with which an erasure begins, and one on a full disk
// must be restarted. So houston stops short of both. New work is refused once only a reserve is
// left, in which running turns finish. Should they use most of it, they wait too, and the rest is
// for erasing and canceling.
const (
	leastReserve, mostReserve = 1 << 20, 256 << 20
	// smallBlob holds the list of a workspace's files, which an erasure may have to write.
	smallBlob = spillSize
)

// ErrFull says that a write was refused to keep the reserve.
var ErrFull = fmt.Errorf("%w: its storage is almost full", ErrUnavailable)

// Room is how much more one replica may hold, in bytes.
type Room struct {
	Limit int64 `json:"limitBytes"`
	Free  int64 `json:"freeBytes"`
	// Reserve is the part of Free that new work does not get.
	Reserve int64 `json:"reserveBytes"`
}

func roomOf(limit, used int64) *Room {
	return &Room{Limit: limit, Free: max(limit-used, 0), Reserve: min(max(limit/4, leastReserve), mostReserve)}
}

// ForNewWork is 0 while new work is refused.
func (r Room) ForNewWork() int64 {
	// useless keeps the smallest requests from getting in long after all others are refused.
	const useless = 64 << 10
	if r.Free-r.Reserve < useless {
		return 0
	}
	return r.Free - r.Reserve
}

type roomKeeper struct {
	// measured is nil while no limit is known.
	measured atomic.Pointer[Room]
	// spent is what this process has written, or admitted, since.
	spent atomic.Int64
	// refused says that it has turned a write away since.
	refused atomic.Bool

	// The watcher's lock guards these.
	limit   serverLimit
	refuses bool
}

// Room is as last measured, and nil if NATS has shown no limit.
func (l *Log) Room() *Room { return l.watcher.room.measured.Load() }

// Admit returns [ErrFull] or [ErrDamaged] unless new work of a size can be kept. It does not ask NATS.
func (l *Log) Admit(size int) error {
	if l.Damaged() {
		return ErrDamaged
	}
	return l.spend(size, 1)
}

// spend refuses a write that would leave less than a part of the reserve.
func (l *Log) spend(size int, part int64) error {
	// overhead is the subject, headers and framing of a message, roughly.
	const overhead = 512
	keeper, room := &l.watcher.room, l.Room()
	if room == nil {
		return nil
	}
	cost := int64(size) + overhead
	spent := keeper.spent.Add(cost)
	if room.Free-spent < room.Reserve/part || (part == 1 && room.ForNewWork() == 0) {
		keeper.spent.Add(-cost)
		keeper.refused.Store(true)
		l.watcher.hurry()
		return ErrFull
	}
	// Others write too, so the measure must be fresh well before the reserve could be gone.
	if spent > max(room.ForNewWork(), room.Reserve)/16 {
		l.watcher.hurry()
	}
	return nil
}

// lastPart is the part of the reserve that running turns leave.
const lastPart = 4

// roomFor never refuses what stops or erases.
func (l *Log) roomFor(event *eventsv1.Event, size int) error {
	stops := event.GetReleased() != nil || (event.GetEnded() != nil && event.GetEnded().GetStatus() != eventsv1.Status_STATUS_COMPLETED)
	if stops || event.GetErased() != nil {
		return nil
	}
	return l.spend(size, lastPart)
}

func (l *Log) roomForBlob(size int) error {
	if err := l.spend(size, lastPart); err != nil && size > smallBlob {
		return err
	}
	return nil
}
