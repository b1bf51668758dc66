// Package missions is what a client can do with missions. REST, A2A and MCP only translate to it.
// Every method decides access through the directory, and fails with what refusal.Of translates.
package missions

import (
	"context"
	"errors"
	"sync"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/security/egress"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Service answers for the missions of all agents.
type Service struct {
	log       *eventlog.Log
	index     *index.Index
	directory *directory.Directory
	keys      *eventlog.Keys
	webhooks  *egress.Guard
	feeds     *hub
	waiters   waiters
	// counting has a lock for each organization with a message limit.
	counting sync.Map
	// streams ends when the gateway shuts down.
	streams      context.Context
	closeStreams context.CancelFunc
}

// New makes a service, which works while [Service.Run] runs.
func New(log *eventlog.Log, x *index.Index, dir *directory.Directory, keys *eventlog.Keys, webhooks *egress.Guard) *Service {
	s := &Service{log: log, index: x, directory: dir, keys: keys, webhooks: webhooks, feeds: newHub(log)}
	s.streams, s.closeStreams = context.WithCancel(context.Background())
	return s
}

// Run keeps the index current, and cancels the turns of removed agents, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { s.index.Run(ctx, s.indexed) })
	running.Go(func() { s.reap(ctx) })
	running.Wait()
}

func (s *Service) indexed(agent events.Agent, message eventlog.Message) {
	s.feeds.stored(agent, message.Position)
	s.waiters.wake(agent, message)
}

// CloseStreams ends all following, now and later, so that clients resume on another gateway.
func (s *Service) CloseStreams() { s.closeStreams() }

// Get returns a mission as it now is.
func (s *Service) Get(ctx context.Context, caller directory.Caller, agentID, missionID string) (api.Mission, error) {
	agent, row, err := s.find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	record, err := s.latest(ctx, agent, row)
	return view.Mission(agent.ID, record.Event), err
}

// GetWithWebhook is [Service.Get], with the state of the latest turn's delivery.
func (s *Service) GetWithWebhook(ctx context.Context, caller directory.Caller, agentID, missionID string) (api.Mission, error) {
	agent, row, err := s.find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	record, err := s.latest(ctx, agent, row)
	if err != nil {
		return api.Mission{}, err
	}
	return s.withWebhook(ctx, agent, record)
}

func (s *Service) withWebhook(ctx context.Context, agent events.Agent, record events.Record) (_ api.Mission, err error) {
	mission, webhook := view.Mission(agent.ID, record.Event), view.Carried(record.Event).GetWebhook()
	if webhook == nil {
		return mission, nil
	}
	mission.Webhook = &api.WebhookState{}
	if mission.Webhook.URL, err = s.WebhookURL(ctx, webhook, mission.ID); err == nil && mission.Status != api.Running {
		mission.Webhook.DeliveredAt, mission.Webhook.LastError, err = deliveries.State(ctx, s.log, agent, mission.ID, record.Event.GetTurn())
	}
	return mission, err
}

// WebhookURL opens the URL of a webhook that the caller has read from a mission.
func (s *Service) WebhookURL(ctx context.Context, webhook *eventsv1.Webhook, missionID string) (string, error) {
	url, _, err := s.keys.Reveal(ctx, webhook, missionID)
	return url, err
}

// Locate returns the id of the agent that has a mission, if the caller may see that agent.
func (s *Service) Locate(ctx context.Context, caller directory.Caller, missionID string) (string, error) {
	if !ids.Valid(missionID, ids.Long) {
		return "", refusal.ErrMissionNotFound
	}
	// A mission never changes its agent, so only a miss needs the leader.
	for _, fresh := range []bool{false, true} {
		for partition := range s.log.Partitions() {
			org := events.Agent{Partition: partition, Org: caller.OrgID, ID: "*"}
			if fresh {
				if err := s.index.Sync(ctx, org); err != nil {
					return "", err
				}
			}
			var agentID string
			var found bool
			if err := s.index.View(org, func(x index.Snapshot) { agentID, found = x.Owner(missionID) }); err != nil && fresh {
				return "", err
			}
			if !found {
				continue
			}
			_, err := s.directory.Agent(ctx, caller, agentID)
			if errors.Is(err, refusal.ErrAgentNotFound) {
				return "", refusal.ErrMissionNotFound
			}
			return agentID, err
		}
	}
	return "", refusal.ErrMissionNotFound
}

// find checks access, and returns a mission's row as of now.
func (s *Service) find(ctx context.Context, caller directory.Caller, agentID, missionID string) (events.Agent, index.Mission, error) {
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return events.Agent{}, index.Mission{}, err
	}
	row, err := s.freshRow(ctx, agent.Log, missionID)
	return agent.Log, row, err
}

func (s *Service) freshRow(ctx context.Context, agent events.Agent, missionID string) (index.Mission, error) {
	if !ids.Valid(missionID, ids.Long) {
		return index.Mission{}, refusal.ErrMissionNotFound
	}
	if err := s.index.Sync(ctx, agent); err != nil {
		return index.Mission{}, err
	}
	return s.row(agent, missionID)
}

func (s *Service) row(agent events.Agent, missionID string) (row index.Mission, err error) {
	found := false
	if err = s.index.View(agent, func(x index.Snapshot) { row, found = x.Mission(missionID) }); err == nil && !found {
		err = refusal.ErrMissionNotFound
	}
	return row, err
}

func (s *Service) latest(ctx context.Context, agent events.Agent, row index.Mission) (events.Record, error) {
	return s.at(ctx, agent, row.Latest())
}

// at reads one of a mission's events, which is gone only if the mission was erased.
func (s *Service) at(ctx context.Context, agent events.Agent, position uint64) (events.Record, error) {
	message, err := s.log.Partition(agent.Partition).At(ctx, position)
	if owner, _, _ := events.ParseSubject(message.Subject); errors.Is(err, eventlog.ErrNotFound) || (err == nil && owner != agent) {
		return events.Record{}, refusal.ErrMissionNotFound
	} else if err != nil {
		return events.Record{}, err
	}
	return s.decode(ctx, message)
}
