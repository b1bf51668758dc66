//go:build chaos

package chaos

import (
	"context"
	"math/rand/v2"
	"sort"
	"testing"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/testkit/skew"
)

const longestJump = 30 * time.Second

// jumpClocks puts one process's wall clock off at a time, beside all other faults. Each role's goes forward and back in turn.
func (r *run) jumpClocks(ctx context.Context, enough func() bool) {
	l := lane{random: rand.New(rand.NewPCG(r.seed, uint64(len(roles))))}
	for round := 0; ; round++ {
		for _, i := range l.random.Perm(len(roles)) {
			members := r.roles[roles[i]]
			// This is past every lease, and past the time after which a tick counts as missed.
			victim, by, lasts := members[l.random.IntN(len(members))], l.between(12*time.Second, longestJump).Truncate(time.Second), l.between(3*time.Second, 6*time.Second)
			if (round+i+int(r.seed%2))%2 == 0 {
				by = -by
			}
			if (round > 1 && enough()) || !pace.Pause(ctx, l.between(0, 2*time.Second)) {
				return
			}
			r.t.Logf("%s the clock of %s jumps by %v for %.1fs", time.Now().Format(time.TimeOnly), victim.name, by, lasts.Seconds())
			j := jump{role: roles[i], by: by, from: r.now()}
			victim.setClock(by)
			pace.Pause(ctx, lasts)
			victim.setClock(0)
			j.to = r.now()
			r.note(func(h *history) { h.jumps = append(h.jumps, j) })
		}
	}
}

// setClock also holds for the member's later processes.
func (m *member) setClock(off time.Duration) {
	if err := skew.Set(m.clock, off); err != nil {
		m.t.Error(err)
	}
}

// jump is a time in which one process's clock was off.
type jump struct {
	role         string
	from, to, by time.Duration
}

// stamps says that the process puts times in the log.
func (j jump) stamps() bool { return j.role == "gateway" || j.role == "runner" }

// jumps are in order, and none overlaps another.
type jumps []jump

// near has those that can bear on the times between from and to.
func (all jumps) near(from, to time.Duration) jumps {
	const reach = 2 * longestJump
	first := sort.Search(len(all), func(i int) bool { return all[i].to >= from-reach })
	return all[first:max(first, sort.Search(len(all), func(i int) bool { return all[i].from > to+reach }))]
}

// span bounds when an event was really made, whichever clock gave it its time.
func (all jumps) span(at time.Duration) (earliest, latest time.Duration) {
	earliest, latest = at, at
	for _, j := range all.near(at, at) {
		if really := at - j.by; j.stamps() && j.from <= really && really <= j.to {
			earliest, latest = min(earliest, really), max(latest, really)
		}
	}
	return earliest, latest
}

func (all jumps) earliest(at time.Duration) time.Duration {
	earliest, _ := all.span(at)
	return earliest
}

func (all jumps) latest(at time.Duration) time.Duration { _, latest := all.span(at); return latest }

// highest is the most that a gateway's clock may have shown when it decided on an event.
func (all jumps) highest(at time.Duration) time.Duration {
	earliest, latest := all.span(at)
	highest := latest
	for _, j := range all.near(earliest, latest) {
		if j.role == "gateway" && j.by > 0 && j.from <= latest && earliest <= j.to+decidedWithin {
			highest = max(highest, min(latest, j.to)+j.by)
		}
	}
	return highest
}

// shortening is how much of a wait a runner that was behind and a gateway that was ahead may have taken off.
func (all jumps) shortening(from, to time.Duration) time.Duration {
	var behind, ahead time.Duration
	for _, j := range all.near(from, to) {
		switch {
		case j.to < from || to < j.from:
		case j.role == "runner":
			behind, ahead = max(behind, -j.by), max(ahead, j.by)
		case j.role == "gateway":
			ahead = max(ahead, j.by)
		}
	}
	return behind + ahead
}

func (t tally) countJumps(h *history) {
	for _, j := range h.jumps {
		t.count("clocks: jumps forward", j.by > 0)
		t.count("clocks: jumps back", j.by < 0)
	}
	for _, a := range h.everyAgent() {
		for i := 1; i < len(a.log); i++ {
			t.count("clocks: events over 10 s older than the one before", a.log[i].at < a.log[i-1].at-10*time.Second)
		}
	}
}

func TestAJumpExcusesOnlyWhatItCanExplain(t *testing.T) {
	const s = time.Second
	all := jumps{{"gateway", 100 * s, 105 * s, 20 * s}, {"runner", 200 * s, 205 * s, -20 * s}, {"nats", 300 * s, 305 * s, 20 * s}}
	for at, want := range map[time.Duration][3]time.Duration{
		99 * s: {99 * s, 99 * s, 99 * s}, 101 * s: {101 * s, 101 * s, 121 * s}, 110 * s: {110 * s, 110 * s, 110 * s}, 121 * s: {101 * s, 121 * s, 125 * s},
		181 * s: {181 * s, 201 * s, 201 * s}, 201 * s: {201 * s, 201 * s, 201 * s}, 321 * s: {321 * s, 321 * s, 321 * s},
	} {
		if earliest, latest := all.span(at); [3]time.Duration{earliest, latest, all.highest(at)} != want {
			t.Errorf("%v gave %v, %v and %v, want %v", at, earliest, latest, all.highest(at), want)
		}
	}
	if within, apart := all.shortening(104*s, 201*s), all.shortening(210*s, 400*s); within != 40*s || apart != 0 {
		t.Errorf("waits may be short by %v and %v", within, apart)
	}
}
