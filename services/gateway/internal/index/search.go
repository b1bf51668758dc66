package index

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// searchSteps is how many rows a search passes on one snapshot, for which writes may have to wait.
const searchSteps = 20_000

// Criteria select missions. An empty field selects all.
type Criteria struct {
	// Scope is the key of a named scope.
	Scope string
	// Statuses are as in [Filter], and any of them will do.
	Statuses []api.Status
	// Unasking leaves out those that wait for a person, which are among the completed.
	Unasking bool
	Terms    []Term
	// Words are those that a title must have. The index also passes a few missions that lack one.
	Words []string
	// A mission was created between the two, and at neither.
	After, Before time.Time
}

// cardTest is the criteria that cards answer.
type cardTest struct {
	words         []uint64
	after, before int64
}

func (c Criteria) cardTest() cardTest {
	test := cardTest{words: hashesOf(c.Words), after: c.After.UnixMilli(), before: math.MaxInt64}
	if !c.Before.IsZero() {
		test.before = int64(millisOf(c.Before))
	}
	return test
}

func (t cardTest) passes(c card, position uint64) bool {
	return t.after < int64(c.created) && int64(c.created) < t.before && c.mayHave(t.words, position)
}

// search is one under way.
type search struct {
	Criteria
	test  cardTest
	limit int
	// found are the newest so far, newest first.
	found []Mission
}

// Search gives the missions of some agents that began before a position, newest first.
func (x *Index) Search(ctx context.Context, agents []events.Agent, criteria Criteria, before uint64, limit int) ([]Mission, error) {
	s := search{Criteria: criteria, test: criteria.cardTest(), limit: limit}
	if len(s.Statuses) == 0 {
		s.Statuses = []api.Status{""}
	}
	for _, agent := range agents {
		for _, status := range s.Statuses {
			for from := before - 1; from != 0; {
				if err := cmp.Or(ctx.Err(), x.View(agent, func(in Snapshot) { from = s.walk(in, status, from) })); err != nil {
					return nil, err
				}
			}
		}
	}
	return s.found, nil
}

// floor is the position at or below which no mission can be among the newest.
func (s *search) floor() uint64 {
	if len(s.found) < s.limit {
		return 0
	}
	return s.found[len(s.found)-1].First
}

// walk goes down all the lists that a mission must be in, each skipping to where the others have come.
// It returns the position to go on from, or 0.
func (s *search) walk(in Snapshot, status api.Status, position uint64) uint64 {
	var lists []*descent
	for _, term := range s.Terms {
		lists = append(lists, &descent{cursor: in.tables.terms.Cursor(), prefix: termPrefix(in.agent, term)})
	}
	for _, filter := range slices.Compact([]Filter{{Scope: s.Scope, Status: status}, {}}) {
		lists = append(lists, &descent{cursor: in.tables.lists.Cursor(), prefix: listPrefix(in.agent, filter)})
	}
	for range searchSteps {
		lacking := slices.IndexFunc(lists, func(list *descent) bool { return list.downTo(position) != position })
		if lacking >= 0 {
			position = lists[lacking].position
		}
		if position <= s.floor() {
			return 0
		} else if lacking >= 0 {
			continue
		}
		c := decodeCard(lists[len(lists)-1].value)
		if int64(c.newest) <= s.test.after {
			return 0
		} else if s.test.passes(c, position) {
			if mission, _ := in.Mission(string(c.id)); s.admits(status, mission.ask().asking) {
				s.keep(mission)
			}
		}
		position--
	}
	return position
}

// admits narrows a status's list. That of the waiting has every large ending, whether or not it asks.
func (s *search) admits(status api.Status, asks asking) bool {
	if status == api.Waiting {
		return asks != asksNot
	}
	return !s.Unasking || asks != asksSurely
}

func (s *search) keep(mission Mission) {
	// One that waits for a person is in the lists of two statuses.
	at, kept := slices.BinarySearchFunc(s.found, mission.First, func(m Mission, first uint64) int { return cmp.Compare(first, m.First) })
	if !kept {
		s.found = slices.Insert(s.found, at, mission)
		s.found = s.found[:min(len(s.found), s.limit)]
	}
}

// descent reads the rows whose keys are a prefix and a position, from the highest down.
type descent struct {
	cursor cursor
	prefix []byte
	begun  bool
	// position is that of the present row, or 0 past the last.
	position uint64
	value    row
}

// downTo moves to the first row at or below a position. That is mostly the next, which spares a seek.
func (d *descent) downTo(position uint64) uint64 {
	if d.begun && d.position > position {
		d.take(d.cursor.Prev())
	}
	if !d.begun || d.position > position {
		d.take(d.cursor.Below(binary.BigEndian.AppendUint64(slices.Clip(d.prefix), position+1)))
	}
	return d.position
}

func (d *descent) take(key, value []byte) {
	d.begun, d.position, d.value = true, 0, value
	if position, found := bytes.CutPrefix(key, d.prefix); found && len(position) == 8 {
		d.position = binary.BigEndian.Uint64(position)
	}
}

// admits is a search's test, but for the statuses, of the one mission that began at a position.
func (s Snapshot) admits(c Criteria, test cardTest, first uint64) bool {
	lacks := func(term Term) bool { return s.tables.terms.Get(termKey(s.agent, term, first)) == nil }
	if slices.ContainsFunc(c.Terms, lacks) || (c.Scope != "" && s.tables.lists.Get(listKey(s.agent, Filter{Scope: c.Scope}, first)) == nil) {
		return false
	}
	return test.passes(decodeCard(s.tables.lists.Get(listKey(s.agent, Filter{}, first))), first)
}
