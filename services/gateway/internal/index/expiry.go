package index

import (
	"math"
	"slices"
	"time"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// maxSpared keeps a floor's event small, since it is stored whole. More
// waiting missions than that hold the floor back.
const maxSpared = 10_000

// waiting says whether a turn's ending asks something of a person.
type waiting uint64

const (
	waitsNot waiting = iota
	waits
	// mayWait is for an ending that went to the blob stream, whose outline does not tell.
	mayWait
)

func waitingOf(ending *eventsv1.Event) waiting {
	if ending.GetSpilled() != nil {
		return mayWait
	} else if len(ending.GetEnded().GetPending()) > 0 {
		return waits
	}
	return waitsNot
}

// Expiry is what retention may erase of an agent.
type Expiry struct {
	// Floor is 0 if there is nothing. Below it lie only old missions and other events as old.
	Floor uint64
	// Newest is the last of the expired missions to have ended.
	Newest Mission
	// Spared are the last endings of the missions below the floor that wait for a person.
	Spared []uint64
	// Unsure are endings that are treated as waiting, since only their blobs can tell.
	Unsure []uint64
}

// Expiry finds what ended before a time. Settled are the unsure endings that ask for nothing.
func (s Snapshot) Expiry(before time.Time, settled map[uint64]bool) (e Expiry) {
	cutoff, limit := uint64(max(before.UnixMilli(), 0)), uint64(math.MaxUint64)
	old := func(turn Turn) bool { return turn.End != 0 && turn.endedAt < cutoff }
	// Writers' clocks differ, so a mission that looks old never takes a younger one with it.
	var expired []Mission
	for mission := range s.Below(math.MaxUint64) {
		last := mission.Last()
		waiting := last.waiting != waitsNot && !settled[last.End]
		if !old(mission.Turns[0]) || len(expired) == expiryBatch || (waiting && len(e.Spared) == maxSpared) {
			limit = min(limit, mission.Turns[0].Start)
			break
		}
		switch {
		case !old(last):
			limit = min(limit, last.Start)
		case !waiting:
			expired = append(expired, mission)
		default:
			if e.Spared = append(e.Spared, last.End); last.waiting == mayWait {
				e.Unsure = append(e.Unsure, last.End)
			}
		}
	}
	for event := range s.tables.looseBelow(s.agent, limit) {
		if event.time >= cutoff {
			limit = event.position
			break
		}
		e.Floor = event.position + 1
	}
	for _, mission := range expired {
		if mission.Latest() < limit && mission.Latest() > e.Newest.Latest() {
			e.Floor, e.Newest = max(e.Floor, mission.Latest()+1), mission
		}
	}
	e.Spared = slices.DeleteFunc(e.Spared, func(end uint64) bool { return end >= e.Floor })
	return e
}
