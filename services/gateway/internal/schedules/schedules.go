// Package schedules keeps agents' schedules, and starts their missions. The APIs only translate to it.
//
// A schedule is a record of the directory, and its last tick is in its agent's inbox. Every gateway
// offers every tick there, and the inbox's guard takes one.
package schedules

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/keyring"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// writeTimeout bounds one write to an inbox, with all its retries.
const writeTimeout = 10 * time.Second

// Service answers for the schedules of all agents. Every method decides access through the directory.
type Service struct {
	log       *store.Log
	directory *directory.Directory
	desk      *inbox.Desk
	missions  *missions.Service
	keys      *keyring.Keys
	stirred   *stirred
}

// New makes a service. No schedule ticks unless some gateway's [Service.Run] runs.
func New(log *store.Log, dir *directory.Directory, desk *inbox.Desk, starts *missions.Service, keys *keyring.Keys) *Service {
	return &Service{log: log, directory: dir, desk: desk, missions: starts, keys: keys, stirred: newStirred()}
}

// Create adds a schedule, which runs as the caller. The idempotency key may be empty.
func (s *Service) Create(ctx context.Context, caller directory.Caller, agentID string, request api.ScheduleRequest, idempotencyKey string) (api.Schedule, error) {
	if caller.Scoped() {
		return api.Schedule{}, refusal.ErrScopedToken
	}
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return api.Schedule{}, err
	}
	now := time.Now()
	record := &controlv1.Schedule{AgentId: agentID, Id: ids.Ordered(now), CreatedAt: timestamppb.New(now)}
	if key := strings.TrimSpace(idempotencyKey); key != "" {
		record.Id = hex.EncodeToString(hash(s.keys, []string{caller.UserID, caller.OrgID, agentID, key}))[:ids.Long]
		record.RequestHash = hash(s.keys, request)
	}
	if err := s.edit(ctx, agent, record, settingAll(request), now); err != nil {
		return api.Schedule{}, err
	}
	stored, err := s.directory.CreateSchedule(ctx, caller, record)
	if err != nil {
		return api.Schedule{}, err
	} else if !stored.GetCreatedAt().AsTime().Equal(now) { // The request is a repeat.
		return s.showOne(ctx, agent, stored, now)
	}
	// NATS is not asked again, since a failure now would be taken to mean that nothing was stored.
	return s.describe(ctx, stored, nil, now)
}

// hash is keyed, since a request may hold a webhook's secret.
func hash[T []string | api.ScheduleRequest](keys *keyring.Keys, value T) []byte {
	sum := hmac.New(sha256.New, keys.Ring().HashKey("schedule"))
	_ = json.NewEncoder(sum).Encode(value) // It was decoded from JSON.
	return sum.Sum(nil)
}

// List returns an agent's schedules.
func (s *Service) List(ctx context.Context, caller directory.Caller, agentID string) (api.ScheduleList, error) {
	agent, records, err := s.directory.Schedules(ctx, caller, agentID)
	if err != nil {
		return api.ScheduleList{}, err
	}
	shown, err := s.show(ctx, agent, records, time.Now())
	return api.ScheduleList{Schedules: shown}, err
}

// Get returns a schedule with the times that follow after, or now if that is zero.
func (s *Service) Get(ctx context.Context, caller directory.Caller, agentID, scheduleID string, after time.Time) (api.Schedule, error) {
	agent, record, err := s.directory.Schedule(ctx, caller, agentID, scheduleID)
	if err != nil {
		return api.Schedule{}, err
	} else if after.IsZero() {
		after = time.Now()
	}
	return s.showOne(ctx, agent, record, after)
}

// Change edits a schedule, and returns once no gateway can store a tick of it as it was.
func (s *Service) Change(ctx context.Context, caller directory.Caller, agentID, scheduleID string, change api.ScheduleChange) (api.Schedule, error) {
	for {
		agent, record, err := s.tryChange(ctx, caller, agentID, scheduleID, change)
		if errors.Is(err, directory.ErrScheduleChanged) {
			continue
		} else if err != nil {
			return api.Schedule{}, err
		}
		// Even if nothing changed: this may repeat a request that failed here.
		if err := s.fence(ctx, agent); err != nil {
			return api.Schedule{}, err
		}
		return s.showOne(ctx, agent, record, time.Now())
	}
}

// Delete removes a schedule, and returns once no gateway can store a tick of it. Its missions stay.
func (s *Service) Delete(ctx context.Context, caller directory.Caller, agentID, scheduleID string) error {
	agent, err := s.directory.DeleteSchedule(ctx, caller, agentID, scheduleID)
	if err != nil {
		return err
	}
	return s.fence(ctx, agent)
}

func (s *Service) fence(ctx context.Context, agent directory.Agent) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return s.desk.Fence(ctx, agent.Log)
}
