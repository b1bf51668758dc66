package fair

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/store/jobs"
)

// scene is a room whose jobs run until a test ends them.
type scene struct {
	*room
	position uint64
	slots    []*node
	started  []*ticket
}

// offer puts jobs in line, and returns how many jobs start.
func (s *scene) offer(count int, demand func(i int) Demand) int {
	before := len(s.started)
	for i := range count {
		s.position++
		s.wait(&ticket{Receipt: jobs.Receipt{Position: s.position}, Demand: demand(i)})
		s.fill()
	}
	return len(s.started) - before
}

func (s *scene) fill() {
	for t, slot := s.start(); t != nil; t, slot = s.start() {
		s.started, s.slots = append(s.started, t), append(s.slots, slot)
	}
}

func (s *scene) endOldest() {
	s.end(s.slots[0])
	s.slots = s.slots[1:]
	s.fill()
}

func of(org string) func(int) Demand { return func(int) Demand { return Demand{Org: org} } }

func TestLoneOrganizationLeavesOnlyTheReserve(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]int{2: 1, 4: 3, 16: 15, 64: 60, 1024: 960} {
		s := &scene{room: newRoom(size)}
		if got := s.offer(2100, of("greedy")); got != want || s.offer(1, of("other")) != 1 {
			t.Errorf("of %d slots it took %d, want %d and room for another", size, got, want)
		}
	}
}

func TestGreedyOrganizationsLeaveRoomAndEndUpEqual(t *testing.T) {
	t.Parallel()
	const greedy = 20
	s := &scene{room: newRoom(1024)}
	for org := range greedy {
		s.offer(2100, of(fmt.Sprint(org)))
	}
	if s.offer(1, of("other")) != 1 {
		t.Error("the reserve is used up")
	}
	for range 1024 {
		s.endOldest()
	}
	for org := range greedy {
		if running := s.root.children[fmt.Sprint(org)].running; running != 960/greedy {
			t.Errorf("organization %d runs %d", org, running)
		}
	}
	for len(s.slots) > 0 {
		s.endOldest()
	}
	last := map[string]uint64{}
	for _, started := range s.started {
		if started.Position < last[started.Org] {
			t.Fatalf("%s started %d after %d", started.Org, started.Position, last[started.Org])
		}
		last[started.Org] = started.Position
	}
	if len(s.started) != greedy*2100+1 || len(s.pools) != 0 || len(s.root.children) != 0 {
		t.Errorf("%d started; %d pools and %d organizations are left", len(s.started), len(s.pools), len(s.root.children))
	}
}

func TestOneSlotGoesRound(t *testing.T) {
	t.Parallel()
	s := &scene{room: newRoom(1)}
	s.offer(4, of("a"))
	s.offer(2, of("b"))
	s.offer(1, of("c"))
	var order strings.Builder
	for len(s.slots) > 0 {
		order.WriteString(s.started[len(s.started)-1].Org)
		s.endOldest()
	}
	if order.String() != "abcabaa" {
		t.Errorf("got %s", &order)
	}
}

func TestGroupAtItsBoundHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	to := func(org, host string, port, path int) Demand {
		return Demand{Org: org, Groups: []Group{{Name: fmt.Sprint(host, port), Limit: 64, Pool: host, PoolSize: 256}, {Name: fmt.Sprint(path), Limit: 32}}}
	}
	for name, c := range map[string]struct {
		hanging   func(i int) Demand
		limit     int
		neighbour Demand
	}{
		"one endpoint":        {func(int) Demand { return to("a", "h", 0, 0) }, 32, to("a", "h", 0, 1)},
		"paths of one server": {func(i int) Demand { return to("a", "h", 0, i) }, 64, to("a", "h", 1, 0)},
		"a shared server":     {func(i int) Demand { return to("a", "h", 0, i) }, 64, to("b", "h", 0, 0)},
		"hosts of one org":    {func(i int) Demand { return to("a", fmt.Sprint(i), 0, 0) }, 480, to("b", "1", 0, 0)},
		"orgs on one host":    {func(i int) Demand { return to(fmt.Sprint(i), "h", 0, 0) }, 256, to("1", "other", 0, 0)},
		"a few on one host":   {func(i int) Demand { return to(fmt.Sprint(i%4), "h", 0, i) }, 240, to("b", "h", 0, 0)},
	} {
		s := &scene{room: newRoom(512)}
		if got := s.offer(2500, c.hanging); got != c.limit {
			t.Errorf("%s: %d run, want %d", name, got, c.limit)
		}
		if s.endOldest(); len(s.slots) != c.limit {
			t.Errorf("%s: %d run after a slot was freed", name, len(s.slots))
		}
		if s.offer(1, func(int) Demand { return c.neighbour }) != 1 {
			t.Errorf("%s: the neighbour waits", name)
		}
	}
}

func TestFreedSlotGoesToTheGroupWithLeast(t *testing.T) {
	t.Parallel()
	s := &scene{room: newRoom(16)}
	s.offer(100, func(i int) Demand { return Demand{Org: "a", Groups: []Group{{Name: fmt.Sprint(i % 3)}}} })
	healthy := []Group{{Name: "healthy"}}
	s.offer(1, func(int) Demand { return Demand{Org: "a", Groups: healthy} })
	if s.endOldest(); !slices.Equal(s.started[len(s.started)-1].Groups, healthy) {
		t.Error("the newcomer waits behind the backlog")
	}
}

// BenchmarkRoom gives the cost of one job in backlogs of several sizes, each job in a group of its own.
func BenchmarkRoom(b *testing.B) {
	for _, backlog := range []int{1 << 10, 1 << 13, maxWaiting} {
		b.Run(fmt.Sprint(backlog), func(b *testing.B) {
			s := &scene{room: newRoom(512)}
			demand := func(int) Demand { return Demand{Org: "a", Groups: []Group{{Name: fmt.Sprint(s.position)}}} }
			s.offer(backlog, demand)
			for b.Loop() {
				s.offer(1, demand)
				s.endOldest()
				s.started = s.started[:0]
			}
		})
	}
}
