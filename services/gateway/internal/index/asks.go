package index

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// asking says whether an ending leaves something to a person. Unlike [waiting], it trusts an outline that can tell.
type asking uint64

const (
	asksNot asking = iota
	asksSurely
	// asksPerhaps is for a large ending of format 1, whose outline has lost what was pending.
	asksPerhaps
)

// These name lists of missions by the position of the ending that asks. No mission has such a status.
var askLists = map[asking]Filter{asksSurely: {Status: "asks"}, asksPerhaps: {Status: "asks?"}}

func askingOf(turn Turn, ending *eventsv1.Event) asking {
	if len(ending.GetEnded().GetPending()) > 0 {
		return asksSurely
	} else if turn.Large() && turn.Lane == 0 && turn.outcome == api.Completed {
		return asksPerhaps
	}
	return asksNot
}

// ask is the ending with which a mission waits for a person. It is zero if the mission does not.
type ask struct {
	asking   asking
	position uint64
}

func (m Mission) ask() ask {
	if last := m.Last(); last.asking != asksNot && m.Rests() {
		return ask{last.asking, last.End}
	}
	return ask{}
}

// AskCount is how many of an agent's missions wait for a person.
type AskCount struct {
	Sure int
	// Doubts is 0 unless there are [Snapshot.DoubtfulAsks], and changes when they do. It is the sum of their positions.
	Doubts uint64
}

// moveAsk lists and counts a mission's ask in place of the one that it had.
func (d *draft) moveAsk(missionID string, from, to ask) {
	if from == to {
		return
	}
	if from.asking != asksNot {
		d.delete(d.tables.lists, listKey(d.agent, askLists[from.asking], from.position))
		d.row.asks.add(from, -1)
	}
	if to.asking != asksNot {
		d.put(d.tables.lists, listKey(d.agent, askLists[to.asking], to.position), []byte(missionID))
		d.row.asks.add(to, 1)
	}
}

func (c *AskCount) add(a ask, times int) {
	if a.asking == asksSurely {
		c.Sure += times
	} else {
		c.Doubts += uint64(times) * a.position
	}
}

// AskCount reads one row, however many wait.
func (s Snapshot) AskCount() AskCount { return s.tables.agent(s.agent).asks }

// Ask is a mission that waits for a person, and the position of the ending that asks.
type Ask struct {
	MissionID string
	Position  uint64
}

// Asks gives those that [AskCount.Sure] counts, from beyond a position: the later ones in order, or the earlier in reverse.
func (s Snapshot) Asks(beyond uint64, reverse bool) iter.Seq[Ask] {
	return s.asks(askLists[asksSurely], beyond, reverse)
}

// DoubtfulAsks gives the missions that wait only if the blob of their ending says so.
func (s Snapshot) DoubtfulAsks() iter.Seq[Ask] { return s.asks(askLists[asksPerhaps], 0, false) }

func (s Snapshot) asks(list Filter, beyond uint64, reverse bool) iter.Seq[Ask] {
	return func(yield func(Ask) bool) {
		cursor, prefix, start := s.tables.lists.Cursor(), listPrefix(s.agent, list), listKey(s.agent, list, beyond)
		seek, step := cursor.Below, cursor.Prev
		if !reverse {
			seek, step, start = cursor.Seek, cursor.Next, append(start, 0)
		}
		for key, id := seek(start); bytes.HasPrefix(key, prefix); key, id = step() {
			if !yield(Ask{MissionID: string(id), Position: binary.BigEndian.Uint64(key[len(prefix):])}) {
				return
			}
		}
	}
}
