package workers

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
)

const (
	// pollWait is under the 30 s after which some proxies give up.
	pollWait = 20 * time.Second
	// confirmWait is as long as a runner waits to hear of a lease.
	confirmWait = 5 * pools.Beat
	// maxHeld is how many of one pool's polls may wait on a gateway, and how many of its lines.
	maxHeld = 1000
)

var errStopping = refusal.New(http.StatusServiceUnavailable, api.CodePoolUnavailable, "the gateway is stopping")

// Poll waits for a runner's offer. Each poll is a member of the pool's queue group, so NATS finds
// one wherever it waits, and tells the runner at once if there is none.
func (s *Service) Poll(ctx context.Context, caller Caller, request *workerv1.PollRequest) (*workerv1.PollResponse, error) {
	if err := caller.serves(request.GetPool()); err != nil {
		return nil, err
	} else if request.GetRoom() == 0 {
		return nil, refusal.Invalid("'room' must be 1 or more")
	} else if id := request.GetWorkerId(); id != "" && !isWorkerID(id) {
		return nil, errWorkerID
	}
	release, err := s.hold(held{caller.Pool, "polls"})
	if err != nil {
		return nil, err
	}
	defer release()
	offer, err := s.awaitOffer(ctx, caller.Pool)
	response := &workerv1.PollResponse{}
	if offer == nil {
		return response, err
	}
	// The token may have been revoked while the poll waited.
	if _, err = s.Authenticate(ctx, caller.token); err != nil || s.open(ctx, offer, response) != nil || ctx.Err() != nil {
		response.Reset()
	}
	response.Assignments = response.Assignments[:min(len(response.Assignments), int(request.GetRoom()))]
	pools.Answer(s.conn, offer, &workerv1.Taken{Count: uint32(len(response.Assignments))})
	response.Assignments = s.confirmed(ctx, caller, request.GetWorkerId(), response.Assignments)
	return response, err
}

// confirmed leaves out the assignments that their runner has offered to another poll meanwhile, since a
// worker begins an idempotent step without asking. Once a runner has heard of a lease, it offers no other.
// If the worker has hung up by then, as one that drains does, they are released in its name.
func (s *Service) confirmed(ctx context.Context, caller Caller, worker string, taken []*workerv1.Assignment) []*workerv1.Assignment {
	lasting, leases := context.WithoutCancel(ctx), make([]string, len(taken))
	for i, one := range taken {
		leases[i] = one.GetLease()
	}
	var kept []*workerv1.Assignment
	receipts := s.receipts(lasting, caller, beats(worker, leases), confirmWait)
	for i, one := range taken {
		if receipts[i].GetStatus() == workerv1.Status_STATUS_OK {
			kept = append(kept, one)
		}
	}
	if ctx.Err() == nil {
		return kept
	}
	releases := make([]*workerv1.Write, len(kept))
	for i, one := range kept {
		releases[i] = &workerv1.Write{Lease: one.GetLease(), Number: 1, Then: &workerv1.Write_Release{Release: &workerv1.Release{}}}
	}
	s.receipts(lasting, caller, writes(releases), writeWait)
	return nil
}

func (s *Service) awaitOffer(ctx context.Context, pool pools.Pool) (*nats.Msg, error) {
	offers, over := make(chan *nats.Msg), make(chan struct{})
	subscription, err := s.conn.QueueSubscribe(pool.Offers(), "polls", func(offer *nats.Msg) {
		select {
		case offers <- offer:
		case <-over:
			pools.Answer(s.conn, offer, &workerv1.Taken{})
		}
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", stream.ErrUnavailable, err)
	}
	// Offers that are on their way are declined, so that their runners need not wait to try another poll.
	defer func() { _ = subscription.Drain(); close(over) }()
	_ = s.conn.Publish(pool.Polls(), nil) // Runners also try by themselves.
	select {
	case offer := <-offers:
		return offer, nil
	case <-s.serving.Done():
		return nil, errStopping
	case <-ctx.Done():
	case <-time.After(pollWait):
	}
	return nil, nil
}

// held is one kind of a pool's requests that wait.
type held struct {
	pool pools.Pool
	kind string
}

func (s *Service) hold(what held) (release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[what] >= maxHeld {
		return nil, refusal.RateLimited(fmt.Sprintf("%d %s of this pool wait already", maxHeld, what.kind), time.Second)
	}
	s.held[what]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.held[what]--; s.held[what] == 0 {
			delete(s.held, what)
		}
	}, nil
}
