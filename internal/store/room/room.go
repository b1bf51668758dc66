// Package room keeps houston from filling its storage.
//
// A NATS at its limit refuses the very event with which an erasure begins, and one on a full disk
// must be restarted. So houston stops short of both. New work is refused once only a reserve is
// left, in which running turns finish. Should they use most of it, they wait too, and the rest is
// for erasing and canceling.
package room

import (
	"fmt"
	"sync/atomic"

	"github.com/houston/houston/internal/store/stream"
)

const (
	leastReserve, mostReserve = 1 << 20, 256 << 20
	// lastPart is the part of the reserve that running turns leave.
	lastPart = 4
)

// ErrFull says that a write was refused to keep the reserve.
var ErrFull = fmt.Errorf("%w: its storage is almost full", stream.ErrUnavailable)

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

// Keeper counts what one process writes against the room that is left.
type Keeper struct {
	// hurry asks for a new measure.
	hurry func()
	// measured is nil while no limit is known.
	measured atomic.Pointer[Room]
	// spent is what this process has written, or admitted, since.
	spent atomic.Int64
	// refused says that it has turned a write away since.
	refused atomic.Bool

	// These belong to [Keeper.Measure], of which one call runs at a time.
	limit   serverLimit
	refuses bool
}

// NewKeeper refuses nothing until [Keeper.Measure] has found a limit. It calls hurry when that is due again.
func NewKeeper(hurry func()) *Keeper { return &Keeper{hurry: hurry} }

// Measured is nil if NATS has shown no limit.
func (k *Keeper) Measured() *Room { return k.measured.Load() }

// ForNewWork returns [ErrFull] unless a write leaves the whole reserve. It does not ask NATS.
func (k *Keeper) ForNewWork(size int) error { return k.spend(size, 1) }

// ForRunningWork is [Keeper.ForNewWork] for a write that need leave only its last part.
func (k *Keeper) ForRunningWork(size int) error { return k.spend(size, lastPart) }

// spend refuses a write that would leave less than a part of the reserve.
func (k *Keeper) spend(size int, part int64) error {
	// overhead is the subject, headers and framing of a message, roughly.
	const overhead = 512
	room := k.Measured()
	if room == nil {
		return nil
	}
	cost := int64(size) + overhead
	spent := k.spent.Add(cost)
	if room.Free-spent < room.Reserve/part || (part == 1 && room.ForNewWork() == 0) {
		k.spent.Add(-cost)
		k.refused.Store(true)
		k.hurry()
		return ErrFull
	}
	// Others write too, so the measure must be fresh well before the reserve could be gone.
	if spent > max(room.ForNewWork(), room.Reserve)/16 {
		k.hurry()
	}
	return nil
}
