package follow

import (
	"context"
	"sync"
	"time"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/events"
)

// linger is how long a feed outlives its last user, for the next turn's stream or a resumed one.
const linger = time.Second

// hub has one feed for each agent that anyone on this gateway follows.
type hub struct {
	log   *eventlog.Log
	mu    sync.Mutex
	feeds map[events.Agent]*feed
}

func newHub(log *eventlog.Log) *hub { return &hub{log: log, feeds: map[events.Agent]*feed{}} }

// join returns the agent's feed, and a function to leave it. A new feed begins at the log's end.
func (h *hub) join(agent events.Agent) (*feed, func(), error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[agent]
	if f == nil {
		live, err := h.log.Listen(agent)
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

// stored tells an agent's feed of a position that the index got, in case the feed did not.
func (h *hub) stored(agent events.Agent, position uint64) {
	h.mu.Lock()
	f := h.feeds[agent]
	h.mu.Unlock()
	if f != nil && f.head.Load() < position {
		f.indexed.Store(position)
		select {
		case f.nudged <- struct{}{}:
		default:
		}
	}
}
