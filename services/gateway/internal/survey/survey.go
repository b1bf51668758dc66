// Package survey is the console's view across an organization's agents: how their work stands,
// and the missions that a person looks for.
package survey

import (
	"context"
	"sync"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

// titleLength is how many characters are kept of a title.
const titleLength = 160

// Service holds no state that it cannot read again.
type Service struct {
	index     *index.Index
	directory *directory.Directory
	read      *lookup.Reader
	// settlements has a *settlement for each agent that has had doubtful asks.
	settlements sync.Map
}

// New makes a service.
func New(log *store.Log, x *index.Index, dir *directory.Directory) *Service {
	return &Service{index: x, directory: dir, read: lookup.New(log, x, dir)}
}

// Activity is an agent, and how its work stands.
type Activity struct {
	directory.Agent
	Inbox events.Inbox
	// Asks is exactly how many of its missions wait for a person.
	Asks int

	// oldAsks are those of them that the index is not sure of.
	oldAsks []index.Ask
}

// Activities lists the agents that the caller may see, oldest first.
func (s *Service) Activities(ctx context.Context, caller directory.Caller) ([]Activity, error) {
	agents, err := s.directory.Agents(ctx, caller)
	if err != nil || len(agents) == 0 {
		return nil, err
	}
	// An organization's agents share its partition.
	if err := s.index.Sync(ctx, events.Agent{Partition: agents[0].Log.Partition, Org: caller.OrgID, ID: "*"}); err != nil {
		return nil, err
	}
	activities := make([]Activity, len(agents))
	for i, agent := range agents {
		a, count := &activities[i], index.AskCount{}
		if err = s.index.View(agent.Log, func(x index.Snapshot) { a.Inbox, count = x.Inbox(), x.AskCount() }); err != nil {
			return nil, err
		}
		if a.oldAsks, err = s.settle(ctx, agent.Log, count.Doubts); err != nil {
			return nil, err
		}
		a.Agent, a.Asks = agent, count.Sure+len(a.oldAsks)
	}
	return activities, nil
}
