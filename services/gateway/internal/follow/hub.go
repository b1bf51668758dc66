package follow

import (
	"context"
	"sync"
	"time"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// linger is how long a tap outlives its last user, for the next turn's stream or a resumed one.
const linger = time.Second

// hub has one tap for each lane that anyone on this gateway follows, and those who wait for news of a mission.
type hub struct {
	log  *store.Log
	mu   sync.Mutex
	taps map[lane]*tap
	// listeners are by agent, and then by mission.
	listeners map[events.Agent]map[string]listeners
}

type lane struct {
	events.Agent
	number uint32
}

type listeners map[chan stream.Message]struct{}

func newHub(log *store.Log) *hub {
	return &hub{log: log, taps: map[lane]*tap{}, listeners: map[events.Agent]map[string]listeners{}}
}

// join returns a lane's tap, and a function to leave it. A new tap begins at the lane's end.
func (h *hub) join(agent events.Agent, number uint32) (*tap, func(), error) {
	key, log := lane{agent, number}, h.log.Agent(agent).In(number)
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.taps[key]
	if t == nil {
		live, err := log.Listen()
		if err != nil {
			return nil, nil, err
		}
		t = newTap(log)
		h.taps[key] = t
		ctx, stop := context.WithCancel(context.Background())
		t.expiry = time.AfterFunc(linger, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			if t.users == 0 && h.taps[key] == t {
				delete(h.taps, key)
				stop()
			}
		})
		go t.run(ctx, live)
	}
	t.users++
	return t, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if t.users--; t.users == 0 {
			t.expiry.Reset(linger)
		}
	}, nil
}

// listen gives, until stop, a message whenever the index may have changed a mission's row. Others that
// come before one is taken are dropped.
func (h *hub) listen(agent events.Agent, missionID string) (_ <-chan stream.Message, stop func()) {
	news := make(chan stream.Message, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners[agent] == nil {
		h.listeners[agent] = map[string]listeners{}
	}
	missions := h.listeners[agent]
	if missions[missionID] == nil {
		missions[missionID] = listeners{}
	}
	missions[missionID][news] = struct{}{}
	return news, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if delete(missions[missionID], news); len(missions[missionID]) == 0 {
			delete(missions, missionID)
		}
		if len(missions) == 0 {
			delete(h.listeners, agent)
		}
	}
}

func (l listeners) tell(message stream.Message) {
	for news := range l {
		select {
		case news <- message:
		default:
		}
	}
}

// Indexed wakes those who wait for a message that the index now has, and tells its lane's tap in
// case it missed it.
func (s *Service) Indexed(agent events.Agent, message stream.Message) {
	_, number, class, _ := events.ParseLaneSubject(message.Subject)
	s.mu.Lock()
	defer s.mu.Unlock()
	if class == events.ClassErased {
		for _, waiting := range s.listeners[agent] {
			waiting.tell(stream.Message{})
		}
	}
	s.listeners[agent][agentlog.MissionOf(message)].tell(message)
	s.listeners[events.Agent{Partition: agent.Partition, Org: agent.Org, ID: "*"}][""].tell(stream.Message{})
	if t := s.taps[lane{agent, number}]; t != nil && t.head.Load() < message.Position {
		t.indexed.Store(message.Position)
		select {
		case t.nudged <- struct{}{}:
		default:
		}
	}
}
