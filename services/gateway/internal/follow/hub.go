package follow

import (
	"context"
	"sync"
	"time"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// linger is how long a feed outlives its last user, for the next turn's stream or a resumed one.
const linger = time.Second

// hub has one feed for each agent that anyone on this gateway follows, and one arrival for each
// whose next command or ending anyone has asked for.
type hub struct {
	log      *store.Log
	mu       sync.Mutex
	feeds    map[events.Agent]*feed
	arrivals map[events.Agent]*arrival
}

// arrival has its message once indexed is closed.
type arrival struct {
	indexed chan struct{}
	message stream.Message
}

func newHub(log *store.Log) *hub {
	return &hub{log: log, feeds: map[events.Agent]*feed{}, arrivals: map[events.Agent]*arrival{}}
}

// join returns the agent's feed, and a function to leave it. A new feed begins at the log's end.
func (h *hub) join(agent events.Agent) (*feed, func(), error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[agent]
	if f == nil {
		live, err := h.log.Agent(agent).Listen()
		if err != nil {
			return nil, nil, err
		}
		f = newFeed(h.log, agent)
		h.feeds[agent] = f
		ctx, stop := context.WithCancel(context.Background())
		f.expiry = time.AfterFunc(linger, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			if f.users == 0 && h.feeds[agent] == f {
				delete(h.feeds, agent)
				stop()
			}
		})
		go f.run(ctx, live)
	}
	f.users++
	return f, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if f.users--; f.users == 0 {
			f.expiry.Reset(linger)
		}
	}, nil
}

func (h *hub) next(agent events.Agent) *arrival {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.arrivals[agent] == nil {
		h.arrivals[agent] = &arrival{indexed: make(chan struct{})}
	}
	return h.arrivals[agent]
}

// Indexed wakes those who wait for a message that the index now has, and tells the agent's feed in
// case it missed it.
func (s *Service) Indexed(agent events.Agent, message stream.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.arrivals[agent]; a != nil {
		a.message = message
		close(a.indexed)
		delete(s.arrivals, agent)
	}
	if f := s.feeds[agent]; f != nil && f.head.Load() < message.Position {
		f.indexed.Store(message.Position)
		select {
		case f.nudged <- struct{}{}:
		default:
		}
	}
}
