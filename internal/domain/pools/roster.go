package pools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/pace"
)

const (
	// upFor is how long after its last heartbeat a worker counts as up. It may miss one.
	upFor = 5 * Beat / 2
	// maxListed bounds the workers of one pool that a roster keeps.
	maxListed = 1000
)

// Worker is one that is up.
type Worker struct {
	Pool          Pool
	ID, Name, SDK string
	// Running is how many turns it has, and Capacity how many it takes.
	Running, Capacity int
	// Since is when its present run of heartbeats began, as far as this process has heard.
	Since, LastSeen time.Time
}

// Roster knows which workers are up, from the heartbeats that all gateways pass on.
type Roster struct {
	began   time.Time
	arrived func()

	mu    sync.Mutex
	pools map[Pool]map[string]Worker
	lines map[Pool]map[string]line
}

// Announce passes a heartbeat on to every roster.
func Announce(conn *nats.Conn, pool Pool, beat *workerv1.HeartbeatRequest) error {
	worker := &workerv1.HeartbeatRequest{WorkerId: beat.GetWorkerId(), Name: beat.GetName(), Sdk: beat.GetSdk(), Capacity: beat.GetCapacity()}
	body, err := proto.Marshal(&workerv1.Present{Worker: worker, Running: uint32(len(beat.GetLeases()))})
	if err != nil {
		return err
	}
	return conn.Publish(pool.subject("here"), body)
}

// Watch keeps a roster until ctx ends. arrived, if set, is called when a pool that had no worker gets one.
func Watch(ctx context.Context, conn *nats.Conn, arrived func()) (*Roster, error) {
	r := &Roster{began: time.Now(), arrived: arrived, pools: map[Pool]map[string]Worker{}, lines: map[Pool]map[string]line{}}
	subscription, err := conn.Subscribe(Pool{"*", "*"}.subject("here"), r.hear)
	if err != nil {
		return nil, fmt.Errorf("listen for workers: %w", err)
	}
	lines, err := conn.Subscribe(Pool{"*", "*"}.subject("line"), r.hearLine)
	stop := func() { _, _ = subscription.Unsubscribe(), lines.Unsubscribe() }
	if err != nil {
		stop()
		return nil, fmt.Errorf("listen for workers: %w", err)
	}
	go func() {
		defer stop()
		for pace.Pause(ctx, upFor) {
			r.forget()
		}
	}()
	return r, nil
}

func poolOf(msg *nats.Msg) Pool {
	tokens := strings.Split(msg.Subject, ".")
	return Pool{Org: tokens[3], Name: tokens[4]}
}

func (r *Roster) hear(msg *nats.Msg) {
	present := &workerv1.Present{}
	if proto.Unmarshal(msg.Data, present) != nil {
		return
	}
	pool, beat, now := poolOf(msg), present.GetWorker(), time.Now()
	worker := Worker{
		Pool: pool, ID: beat.GetWorkerId(), Name: beat.GetName(), SDK: beat.GetSdk(),
		Running: int(present.GetRunning()), Capacity: int(beat.GetCapacity()), Since: now, LastSeen: now,
	}
	first := !r.Up(pool, 0)
	r.mu.Lock()
	if r.pools[pool] == nil {
		r.pools[pool] = map[string]Worker{}
	}
	before, listed := r.pools[pool][worker.ID]
	if before.isUp() {
		worker.Since = before.Since
	}
	if listed || len(r.pools[pool]) < maxListed {
		r.pools[pool][worker.ID] = worker
	}
	r.mu.Unlock()
	if first && r.arrived != nil {
		r.arrived()
	}
}

func (w Worker) isUp() bool { return time.Since(w.LastSeen) < upFor }

func (r *Roster) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetLines()
	for pool, workers := range r.pools {
		if maps.DeleteFunc(workers, func(_ string, w Worker) bool { return !w.isUp() }); len(workers) == 0 {
			delete(r.pools, pool)
		}
	}
}

// Up reports whether a pool has a worker that is up, and whose heartbeats have spanned at least so long.
func (r *Roster) Up(pool Pool, steadily time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, worker := range r.pools[pool] {
		if worker.isUp() && worker.LastSeen.Sub(worker.Since) >= steadily {
			return true
		}
	}
	return false
}

// Down reports whether a pool has no worker up. A roster that is too new to have heard them all says no.
func (r *Roster) Down(pool Pool) bool { return time.Since(r.began) > upFor && !r.Up(pool, 0) }

// Workers lists those of an organization, or with "" of all, by pool and name.
func (r *Roster) Workers(org string) (up []Worker) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for pool, workers := range r.pools {
		for _, worker := range workers {
			if (org == "" || pool.Org == org) && worker.isUp() {
				up = append(up, worker)
			}
		}
	}
	slices.SortFunc(up, func(a, b Worker) int {
		return cmp.Or(cmp.Compare(a.Pool.Name, b.Pool.Name), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return up
}
