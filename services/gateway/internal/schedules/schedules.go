// Package schedules keeps agents' schedules, and starts their missions. The APIs only translate to it.
package schedules

import (
	"context"
	"errors"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/keyring"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// Service answers for the schedules of all agents.
type Service struct {
	log       *store.Log
	directory *directory.Directory
	desk      *inbox.Desk
	missions  *missions.Service
	keys      *keyring.Keys
}

// New makes a service.
func New(log *store.Log, dir *directory.Directory, desk *inbox.Desk, starts *missions.Service, keys *keyring.Keys) *Service {
	return &Service{log: log, directory: dir, desk: desk, missions: starts, keys: keys}
}

// Create adds a schedule. The idempotency key may be empty.
func (s *Service) Create(ctx context.Context, caller directory.Caller, agentID string, request api.ScheduleRequest, idempotencyKey string) (api.Schedule, error) {
	return api.Schedule{}, errors.ErrUnsupported
}

// List returns an agent's schedules.
func (s *Service) List(ctx context.Context, caller directory.Caller, agentID string) (api.ScheduleList, error) {
	return api.ScheduleList{}, errors.ErrUnsupported
}

// Get returns a schedule with the times that follow after, or now if that is zero.
func (s *Service) Get(ctx context.Context, caller directory.Caller, agentID, scheduleID string, after time.Time) (api.Schedule, error) {
	return api.Schedule{}, errors.ErrUnsupported
}

// Change edits a schedule.
func (s *Service) Change(ctx context.Context, caller directory.Caller, agentID, scheduleID string, change api.ScheduleChange) (api.Schedule, error) {
	return api.Schedule{}, errors.ErrUnsupported
}

// Delete removes a schedule. Its missions stay.
func (s *Service) Delete(ctx context.Context, caller directory.Caller, agentID, scheduleID string) error {
	return errors.ErrUnsupported
}
