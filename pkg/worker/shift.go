package worker

import (
	"context"
	"crypto/rand"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/pace"
)

// lastWords is how long a turn gets to store its release after the drain timeout, and its function to return once stopped.
const lastWords = 3 * time.Second

// shift is one call of [Worker.Serve]: it takes turns, and keeps their leases.
type shift struct {
	*Worker
	id       string
	gateways *gateways
	turns    sync.WaitGroup

	mu   sync.Mutex
	runs map[string]*run
}

// work takes turns until open ends, and returns once they are handed over or alive ends.
func (s *shift) work(alive, open context.Context, halt context.CancelCauseFunc) {
	s.id = rand.Text()
	go s.beat(alive)
	go s.gateways.attend(alive, &workerv1.AttendRequest{Pool: s.pool, WorkerId: s.id})
	polling, stopPolling := context.WithCancel(alive)
	defer stopPolling()
	defer context.AfterFunc(open, stopPolling)()
	if err := s.poll(alive, polling); polling.Err() == nil {
		halt(err)
	}

	s.each((*run).drain)
	if alive.Err() == nil {
		s.Logger.Info("the worker is draining", "pool", s.pool)
	}
	defer time.AfterFunc(s.DrainTimeout, func() {
		s.Logger.Warn("the drain timeout has passed, so running steps are cut short", "pool", s.pool)
		s.each(func(r *run) { r.abort(release()) })
	}).Stop()
	defer time.AfterFunc(s.DrainTimeout+lastWords, func() { halt(nil) }).Stop()
	s.turns.Wait()
}

func (s *shift) poll(alive, polling context.Context) error {
	// A turn's place is taken until its function has returned.
	places := make(chan struct{}, s.Capacity)
	for {
		select {
		case places <- struct{}{}:
			<-places
		case <-polling.Done():
			return nil
		}
		var given workerv1.PollResponse
		request := &workerv1.PollRequest{Pool: s.pool, WorkerId: s.id, Room: uint32(s.Capacity - len(places))}
		if err := s.gateways.insist(polling, "Poll", 30*time.Second, request, &given); err != nil {
			return err
		}
		for _, assignment := range given.GetAssignments() {
			r := newRun(alive, s.gateways, assignment)
			s.mu.Lock()
			s.runs[assignment.GetLease()] = r
			s.mu.Unlock()
			places <- struct{}{}
			s.turns.Go(func() {
				r.execute(s.agent)
				s.mu.Lock()
				delete(s.runs, assignment.GetLease())
				s.mu.Unlock()
				r.awaitReturn(alive)
				<-places
			})
		}
	}
}

func (s *shift) each(act func(*run)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.runs {
		act(r)
	}
}

func (s *shift) beat(ctx context.Context) {
	heard := sync.OnceFunc(func() { s.Logger.Info("the worker is up", "pool", s.pool) })
	for ; ctx.Err() == nil; pace.Pause(ctx, time.Second) {
		request := &workerv1.HeartbeatRequest{Pool: s.pool, WorkerId: s.id, Name: clip(s.Name, 64), Sdk: clip("go/"+runtime.Version(), 64), Capacity: uint32(s.Capacity)}
		s.mu.Lock()
		request.Leases = slices.Collect(maps.Keys(s.runs))
		s.mu.Unlock()
		// One that hangs must not hold up the next.
		go func() {
			var response workerv1.HeartbeatResponse
			if s.gateways.send(ctx, "Heartbeat", 2*time.Second, request, &response) != nil {
				return
			}
			heard()
			s.mu.Lock()
			defer s.mu.Unlock()
			for _, lease := range response.GetGone() {
				if r := s.runs[lease]; r != nil {
					r.lose()
				}
			}
		}()
	}
}
