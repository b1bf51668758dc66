package directory

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
)

const (
	// MaxSchedules is per agent. Each gateway holds all schedules in memory.
	MaxSchedules    = 100
	maxOrgSchedules = 10_000
	// MaxScheduleInput is in bytes, with the metadata, and keeps a record under the stock max_payload however it is escaped.
	MaxScheduleInput = 100 << 10
)

var (
	// ErrScheduleNotFound is a refusal.
	ErrScheduleNotFound = notFound("schedule")
	// ErrScheduleChanged says that a change was made from a record that is no longer the latest.
	ErrScheduleChanged = errors.New("the schedule has changed since it was read")

	errNotCreator = forbidden("only the schedule's creator, or a manager of the agent, may do this")
)

// Schedules lists an agent's schedules, oldest first, for anyone who may use it. It asks the leader.
// The records are shared: do not change them.
func (d *Directory) Schedules(ctx context.Context, caller Caller, agentID string) (agent Agent, schedules []*controlv1.Schedule, err error) {
	err = d.readFresh(ctx, func(s *state) (err error) {
		agent, err = s.scheduled(caller, agentID)
		schedules = s.schedules[agent.Log.Org][agent.Log.ID]
		return err
	})
	return agent, schedules, err
}

// Schedule finds one of [Directory.Schedules].
func (d *Directory) Schedule(ctx context.Context, caller Caller, agentID, id string) (agent Agent, schedule *controlv1.Schedule, err error) {
	err = d.readFresh(ctx, func(s *state) (err error) {
		agent, schedule, err = s.visibleSchedule(caller, agentID, id)
		return err
	})
	return agent, schedule, err
}

// OwnSchedule is [Directory.Schedule] for those who may change it: its creator, and the agent's managers.
func (d *Directory) OwnSchedule(ctx context.Context, caller Caller, agentID, id string) (Agent, *controlv1.Schedule, error) {
	agent, schedule, err := d.Schedule(ctx, caller, agentID, id)
	if err == nil && !mayChange(caller, agent, schedule) {
		return Agent{}, nil, errNotCreator
	}
	return agent, schedule, err
}

// CreateSchedule stores a schedule that runs as the caller. If its id is taken, the request is a repeat
// under one idempotency key, and gets the schedule as it now is.
func (d *Directory) CreateSchedule(ctx context.Context, caller Caller, given *controlv1.Schedule) (stored *controlv1.Schedule, err error) {
	err = d.commitAs(ctx, caller, "schedule.create", func(s *state) (*controlv1.Event, error) {
		if _, err := s.scheduled(caller, given.GetAgentId()); err != nil {
			return nil, err
		}
		siblings, inOrg := s.schedules[caller.OrgID], 0
		for _, list := range siblings {
			inOrg += len(list)
		}
		switch stored = s.schedule(caller.OrgID, given.GetAgentId(), given.GetId()); {
		case s.spent[given.GetId()]:
			return nil, ErrScheduleNotFound
		case stored != nil && !bytes.Equal(stored.GetRequestHash(), given.GetRequestHash()):
			return nil, refusal.ErrIdempotencyConflict
		case stored != nil:
			return nil, nil
		case len(siblings[given.GetAgentId()]) >= MaxSchedules:
			return nil, against("an agent may have %d schedules: delete one first", MaxSchedules)
		case inOrg >= maxOrgSchedules:
			return nil, against("an organization may have %d schedules: delete one first", maxOrgSchedules)
		}
		stored = proto.CloneOf(given)
		stored.OrgId, stored.Creator = caller.OrgID, caller.Actor()
		return &controlv1.Event{Schedule: stored}, s.checkSchedule(stored)
	})
	return stored, err
}

// ReplaceSchedule stores an edited copy of a schedule, or fails with [ErrScheduleChanged]. The caller
// becomes its creator if they change what it runs, or resume it while its creator's access is in doubt.
func (d *Directory) ReplaceSchedule(ctx context.Context, caller Caller, before, edited *controlv1.Schedule) (stored *controlv1.Schedule, err error) {
	action := "schedule.change"
	if edited.GetPaused() && !before.GetPaused() {
		action = "schedule.pause" // A store that is almost full takes it.
	}
	err = d.commitAs(ctx, caller, action, func(s *state) (*controlv1.Event, error) {
		latest, err := s.ownSchedule(caller, before.GetAgentId(), before.GetId())
		if err != nil {
			return nil, err
		} else if !proto.Equal(latest, before) {
			return nil, ErrScheduleChanged
		}
		if stored = proto.CloneOf(edited); !stored.GetPaused() {
			stored.PausedFor = ""
		}
		if !runsTheSame(before, stored) || (before.GetPaused() && !stored.GetPaused() && s.takesOver(caller, before)) {
			stored.Creator = caller.Actor()
		}
		if err := s.checkSchedule(stored); err != nil || proto.Equal(stored, before) {
			return nil, err
		}
		return &controlv1.Event{Schedule: stored}, nil
	})
	return stored, err
}

// DeleteSchedule removes a schedule for good, and returns its agent.
func (d *Directory) DeleteSchedule(ctx context.Context, caller Caller, agentID, id string) (agent Agent, err error) {
	err = d.commitAs(ctx, caller, "schedule.delete", func(s *state) (*controlv1.Event, error) {
		schedule, err := s.ownSchedule(caller, agentID, id)
		if err != nil {
			return nil, err
		}
		agent = s.view(caller, s.agents[caller.OrgID][agentID].Agent)
		return &controlv1.Event{Schedule: &controlv1.Schedule{
			OrgId: caller.OrgID, AgentId: agentID, Id: schedule.GetId(), RequestHash: schedule.GetRequestHash(), Deleted: true,
		}}, nil
	})
	return agent, err
}

// scheduled finds an agent whose schedules the caller may see.
func (s *state) scheduled(caller Caller, agentID string) (Agent, error) {
	if caller.Scoped() {
		return Agent{}, refusal.ErrScopedToken
	}
	return s.agent(caller, agentID)
}

func (s *state) schedule(org, agent, id string) *controlv1.Schedule {
	for _, schedule := range s.schedules[org][agent] {
		if schedule.GetId() == id {
			return schedule
		}
	}
	return nil
}

func (s *state) visibleSchedule(caller Caller, agentID, id string) (Agent, *controlv1.Schedule, error) {
	agent, err := s.scheduled(caller, agentID)
	if err != nil {
		return Agent{}, nil, err
	}
	schedule := s.schedule(caller.OrgID, agentID, fold(id))
	if schedule == nil {
		return Agent{}, nil, ErrScheduleNotFound
	}
	return agent, schedule, nil
}

func (s *state) ownSchedule(caller Caller, agentID, id string) (*controlv1.Schedule, error) {
	agent, schedule, err := s.visibleSchedule(caller, agentID, id)
	if err == nil && !mayChange(caller, agent, schedule) {
		return nil, errNotCreator
	}
	return schedule, err
}

func mayChange(caller Caller, agent Agent, schedule *controlv1.Schedule) bool {
	return agent.Manager || schedule.GetCreator().GetUserId() == caller.UserID
}

// checkSchedule tidies a record's name, and keeps the record within what a control event can hold.
func (s *state) checkSchedule(schedule *controlv1.Schedule) error {
	var f form
	size := len(schedule.GetInput())
	for key, value := range schedule.GetMetadata() {
		size += len(key) + len(value)
	}
	if schedule.Name = f.line("name", schedule.GetName(), maxName); size > MaxScheduleInput {
		f.refuse("a schedule's 'input' is over %d bytes, counting its 'metadata': put the rest in the agent's files", MaxScheduleInput)
	}
	namesake := func(other *controlv1.Schedule) bool {
		return other.GetId() != schedule.GetId() && strings.EqualFold(other.GetName(), schedule.GetName())
	}
	if f.err == nil && schedule.GetName() != "" && slices.ContainsFunc(s.schedules[schedule.GetOrgId()][schedule.GetAgentId()], namesake) {
		return taken("a schedule of this agent has this name: choose another")
	}
	return f.err
}

func runsTheSame(a, b *controlv1.Schedule) bool {
	texts := func(s *controlv1.Schedule) [7]string {
		return [7]string{s.GetInput(), s.GetMode(), s.GetModel(), s.GetEffort(), s.GetTitle(), s.GetScope(), s.GetOutputSchema()}
	}
	return texts(a) == texts(b) && maps.Equal(a.GetMetadata(), b.GetMetadata()) && proto.Equal(a.GetWebhook(), b.GetWebhook())
}

// takesOver reports whether one who resumes a schedule becomes its creator. The creator's own user
// always does, which moves the schedule to the key that they now use.
func (s *state) takesOver(caller Caller, paused *controlv1.Schedule) bool {
	return paused.GetCreator().GetUserId() == caller.UserID || s.accessLost(paused) != "" ||
		(paused.GetPausedFor() != "" && paused.GetPausedFor() != pausedForRestore)
}
