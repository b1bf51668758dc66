package index

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/houston/houston/pkg/api"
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
	// mayWait is for an ending that went to the blob stream, whose outline in format 1 does not tell.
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
	// Missions are those that the floor erases, in the order in which they ended.
	Missions []Mission
	// Spared are the last events of the missions below the floor that wait: for a person, a time, a signal or
	// another mission, or for their parent to read them.
	Spared []uint64
	// Stuck says that the floor is held back: more wait than it can spare, or a parent that may be paused needs an event.
	Stuck bool
	// Unsure are endings that are treated as waiting, since only their blobs can tell.
	Unsure []uint64
}

// Expiry finds what ended before a time. Settled are the unsure endings that ask for nothing.
func (s Snapshot) Expiry(before time.Time, settled map[uint64]bool) (e Expiry) {
	cutoff, limit := uint64(max(before.UnixMilli(), 0)), uint64(math.MaxUint64)
	old := func(turn Turn) bool { return turn.End != 0 && turn.endedAt < cutoff }
	// Writers' clocks differ, so a mission that looks old never takes a younger one with it.
	trim := func() {
		slices.SortFunc(e.Missions, func(a, b Mission) int { return cmp.Compare(a.Changed(), b.Changed()) })
		if len(e.Missions) > expiryBatch {
			limit, e.Missions = min(limit, e.Missions[expiryBatch].Changed()), e.Missions[:expiryBatch]
		}
	}
	// Missions are in the order of their acceptance. After a long queue, that says little of their endings.
	for mission := range s.Below(math.MaxUint64) {
		if mission.First >= limit {
			break
		}
		last := mission.Last()
		unsettled := last.waiting != waitsNot && !settled[last.End]
		waiting := unsettled || mission.Status.Active() || s.isNeeded(mission)
		if i := slices.IndexFunc(mission.Entries, func(entry Entry) bool { return entry.Turn == 0 && !entry.held }); i >= 0 {
			limit = min(limit, mission.Entries[i].Position)
		}
		switch {
		case len(mission.Turns) > 0 && !old(last):
			limit = min(limit, last.Start)
		case mission.Changed() >= limit:
		case waiting && len(e.Spared) == maxSpared:
			limit, e.Stuck = min(limit, max(last.Start, mission.First)), true
		case waiting:
			if e.Spared = append(e.Spared, mission.Changed()); unsettled && last.waiting == mayWait {
				e.Unsure = append(e.Unsure, last.End)
			}
		default:
			if e.Missions = append(e.Missions, mission); len(e.Missions) == 2*expiryBatch {
				trim()
			}
		}
	}
	trim()
	for event := range s.tables.looseBelow(s.agent, limit) {
		if event.time >= cutoff || slices.ContainsFunc(event.keyHashes, s.guardsChild) {
			limit, e.Stuck = event.position, e.Stuck || event.time < cutoff
			break
		}
		e.Floor = event.position + 1
	}
	if e.Missions = slices.DeleteFunc(e.Missions, func(mission Mission) bool { return mission.Changed() >= limit }); len(e.Missions) > 0 {
		e.Floor = max(e.Floor, e.Missions[len(e.Missions)-1].Changed()+1)
	}
	e.Spared = slices.DeleteFunc(e.Spared, func(end uint64) bool { return end >= e.Floor })
	return e
}

// isNeeded reports whether a mission that has ended has a part left to play.
func (s Snapshot) isNeeded(m Mission) bool {
	return len(m.Abandoning) > 0 || len(m.PushChores) > 0 || s.isAwaited(m)
}

// HeldBack lists up to so many of the missions that ended before a time, if an entry in line is as old, or the
// floor is stuck. No floor can pass what waits then, and so none can erase those that ended after it.
func (s Snapshot) HeldBack(before time.Time, settled map[uint64]bool, stuck bool, limit int) (missions []Mission) {
	if inbox := s.Inbox(); !stuck && (inbox.InLine() == 0 || !inbox.Oldest.AsTime().Before(before)) {
		return nil
	}
	for _, status := range []api.Status{api.Completed, api.Failed, api.Canceled} {
		for mission := range s.Oldest(Filter{Status: status}) {
			old := int64(mission.Last().endedAt) < before.UnixMilli()
			if len(missions) == limit || (!old && len(mission.Turns) == 1) {
				break
			} else if old && (!mission.MayWait() || settled[mission.Last().End]) && !s.isNeeded(mission) {
				missions = append(missions, mission)
			}
		}
	}
	return missions
}
