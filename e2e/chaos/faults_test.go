//go:build chaos

package chaos

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/testkit/skew"
)

type faultKind string

const (
	kill      faultKind = "kill"
	pause     faultKind = "pause"
	terminate faultKind = "terminate"
	cut       faultKind = "cut"
	// blackout kills all the members of a role at once.
	blackout faultKind = "blackout"
	// clockJump has a series of its own, and a place of its own in the history.
	clockJump faultKind = "jump"
	// powerCut is a blackout in which the disks lose what was not synced.
	powerCut faultKind = "power cut"
)

// strike begins a fault, and returns what heals it.
func (m *member) strike(kind faultKind) (heal func()) {
	switch kind {
	case pause:
		m.process.Signal(syscall.SIGSTOP)
		return func() { m.process.Signal(syscall.SIGCONT) }
	case cut:
		m.valve.close()
		return m.valve.open
	case terminate:
		m.end(syscall.SIGTERM)
	default:
		m.end(syscall.SIGKILL)
	}
	return m.start
}

const (
	// staleFor is how old a read may be while a leader is cut off or paused.
	staleFor = 2 * time.Second
	// deposedWithin is how soon it hears of its successor once the fault is healed.
	deposedWithin = 2 * time.Second
)

var roles = []string{"nats", "gateway", "runner", "webhooker", "worker"}

// lane is the faults of one role. They come one at a time, while the lanes overlap freely.
type lane struct {
	role    string
	members []*member
	random  *rand.Rand
}

func (l lane) between(least, most time.Duration) time.Duration {
	return least + time.Duration(l.random.Int64N(int64(most-least)))
}

// gap is shorter for workers, whose faults then wait for a step.
func (l lane) gap() time.Duration {
	if l.role == "worker" {
		return l.between(time.Second, 3*time.Second)
	}
	return l.between(2*time.Second, 8*time.Second)
}

// inject deals each role every kind of fault in a shuffled order, again and again until enough.
func (r *run) inject(ctx context.Context, enough func() bool) {
	kinds := []faultKind{kill, pause, terminate, cut, blackout, clockJump}
	if only := faultKind(*onlyFlag); slices.Contains(kinds, only) {
		kinds = []faultKind{only}
	} else if only != "" {
		r.t.Fatalf("there is no fault %q: name one of %s", only, kinds)
	}
	var lanes sync.WaitGroup
	defer lanes.Wait()
	if slices.Contains(kinds, clockJump) && skew.Works {
		lanes.Go(func() { r.jumpClocks(ctx, enough) })
	}
	if kinds = slices.DeleteFunc(kinds, func(kind faultKind) bool { return kind == clockJump }); len(kinds) == 0 {
		return
	}
	for i, role := range roles {
		l := lane{role: role, members: r.roles[role], random: rand.New(rand.NewPCG(r.seed, uint64(i)))}
		lanes.Go(func() {
			deck := slices.Clone(kinds)
			for round := 0; ; round++ {
				l.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
				for _, kind := range deck {
					if (round > 0 && enough()) || !pace.Pause(ctx, l.gap()) {
						return
					}
					r.fault(ctx, l, kind)
				}
			}
		})
	}
}

func (r *run) fault(ctx context.Context, l lane, kind faultKind) {
	// All is drawn first, so that the seed alone decides the series.
	victim, aim := l.members[l.random.IntN(len(l.members))], l.random.IntN(partitions+1)
	down, silent := l.between(0, 3*time.Second), l.between(5*time.Second, 12*time.Second)
	f := fault{role: l.role, kind: kind}
	if l.role == "nats" {
		leaders := r.cluster.leaders()
		if aim < partitions && leaders[aim] != nil {
			victim = leaders[aim]
		}
		for partition, leader := range leaders {
			if leader == victim || leader == nil || kind == blackout {
				f.led = append(f.led, partition)
			}
		}
	}
	if l.role == "worker" {
		r.world.desk.awaitSteps(ctx, victim.name)
	}
	victims, name := []*member{victim}, victim.name
	switch kind {
	case blackout:
		if victims, name = l.members, l.role; l.role == "worker" {
			down = silent // Turns then leave their runners, and wait for a worker.
		}
	case pause, cut:
		down = silent // This is past the leases of runners, webhookers and workers.
	}
	r.t.Logf("%s after %d missions: %s %s for %.1fs, leading %v", time.Now().Format(time.TimeOnly), r.missions.Load(), kind, name, down.Seconds(), f.led)

	f.from = r.now()
	var heals []func()
	for _, m := range victims {
		heals, f.victims = append(heals, m.strike(kind)), append(f.victims, m.name)
	}
	f.struck = r.now()
	pace.Pause(ctx, down)
	for _, heal := range heals {
		heal()
	}
	f.to = r.now()
	r.note(func(h *history) { h.faults = append(h.faults, f) })
	if l.role == "nats" {
		for _, node := range l.members {
			harness.Eventually(r.t, node.name+" is healthy again", node.healthy)
		}
	}
}
