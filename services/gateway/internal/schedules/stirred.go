package schedules

import (
	"sync"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// stirred passes news of paused agents from the index, which must not wait, to the loop.
type stirred struct {
	mu sync.Mutex
	// watched says of each agent whether it has had an event since the loop last looked.
	watched map[events.Agent]bool
	ring    chan struct{}
}

func newStirred() *stirred {
	return &stirred{watched: map[events.Agent]bool{}, ring: make(chan struct{}, 1)}
}

// Indexed hears of each event that the index has applied, one of which may resume an agent.
func (s *Service) Indexed(agent events.Agent, _ stream.Message) {
	s.stirred.mu.Lock()
	defer s.stirred.mu.Unlock()
	if _, watched := s.stirred.watched[agent]; watched {
		s.stirred.stir(agent)
	}
}

// watch begins with news, since the agent may have been resumed a moment ago.
func (s *stirred) watch(agent events.Agent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stir(agent)
}

func (s *stirred) stir(agent events.Agent) {
	s.watched[agent] = true
	select {
	case s.ring <- struct{}{}:
	default:
	}
}

func (s *stirred) ignore(agent events.Agent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.watched, agent)
}

// take lists the agents that have news.
func (s *stirred) take() (agents []events.Agent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for agent, news := range s.watched {
		if news {
			agents, s.watched[agent] = append(agents, agent), false
		}
	}
	return agents
}
