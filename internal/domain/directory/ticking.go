package directory

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/events"
)

// What houston pauses a schedule for. These are stored.
const (
	pausedForKey        = "key"
	pausedForMembership = "membership"
	pausedForAssignment = "assignment"
	pausedForRestore    = "restore"
	pausedForDamage     = "damage"
)

// PausedReason tells a person why houston paused a schedule, if it did.
func PausedReason(schedule *controlv1.Schedule) string {
	const takeOver = ": resume it to run it with your own access"
	return map[string]string{
		pausedForKey:        "its creator lost access, since their key or token was revoked" + takeOver,
		pausedForMembership: "its creator lost access, since they are no longer a member of the organization" + takeOver,
		pausedForAssignment: "its creator lost access, since they are no longer assigned to the agent" + takeOver,
		pausedForRestore:    "houston was restored from a backup: resume it, or have the operator run `houston resume`",
		pausedForDamage:     "its last change is unreadable, and it is shown as it was before: check it, then resume or delete it",
	}[schedule.GetPausedFor()]
}

// Ticking is a schedule that is not paused. Its record is shared: do not change it.
type Ticking struct {
	Record *controlv1.Schedule
	Agent  events.Agent
	// AccessLost says that it must not tick, and is for [Directory.PauseIfAccessLost].
	AccessLost bool
}

// Creator is the caller that the schedule runs as.
func (t Ticking) Creator() Caller { return creatorOf(t.Record) }

// Ticking lists what the copy has, trusted or not: [Directory.Stands] has the last word.
func (d *Directory) Ticking() (all []Ticking) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for schedule := range d.local.allSchedules {
		if agent, exists := d.local.agents[schedule.GetOrgId()][schedule.GetAgentId()]; exists && !schedule.GetPaused() {
			all = append(all, Ticking{Record: schedule, Agent: logOf(agent.Agent), AccessLost: d.local.accessLost(schedule) != ""})
		}
	}
	return all
}

// HasSchedule reports whether the copy, trusted or not, has a schedule.
func (d *Directory) HasSchedule(agent events.Agent, id string) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.local.schedule(agent.Org, agent.ID, id) != nil
}

// Stands reports whether a trusted copy still has this very record, and its creator has access. It does not block.
func (d *Directory) Stands(t Ticking) bool {
	return d.read(func(s *state) error {
		if s.latest(t.Record) != t.Record || s.accessLost(t.Record) != "" {
			return ErrScheduleChanged
		}
		return nil
	}) == nil
}

// PauseIfAccessLost stores the pause with its cause, so that the schedule stays paused if the access comes back.
func (d *Directory) PauseIfAccessLost(ctx context.Context, t Ticking) error {
	return d.commit(ctx, func(s *state) (*controlv1.Event, error) {
		schedule := s.latest(t.Record)
		if schedule == nil || schedule.GetPaused() || s.accessLost(schedule) == "" {
			return nil, nil
		}
		return &controlv1.Event{Action: "schedule.pause", Schedule: pausedFor(schedule, s.accessLost(schedule))}, nil
	})
}

// PauseRestored pauses every running schedule, on no authority but access to NATS. It returns all that
// now wait for [Directory.ResumeRestored].
func (d *Directory) PauseRestored(ctx context.Context) ([]*controlv1.Schedule, error) {
	return d.editEach(ctx, "schedule.pause", func(schedule *controlv1.Schedule) *controlv1.Schedule {
		if schedule.GetPaused() && schedule.GetPausedFor() != pausedForRestore {
			return nil
		}
		return pausedFor(schedule, pausedForRestore)
	})
}

// ResumeRestored resumes the schedules that a restore paused, and returns them. Each keeps its creator.
func (d *Directory) ResumeRestored(ctx context.Context) ([]*controlv1.Schedule, error) {
	return d.editEach(ctx, "schedule.resume", func(schedule *controlv1.Schedule) *controlv1.Schedule {
		if schedule.GetPausedFor() != pausedForRestore {
			return nil
		}
		resumed := proto.CloneOf(schedule)
		resumed.Paused, resumed.PausedFor, resumed.Since = false, "", timestamppb.Now()
		return resumed
	})
}

// editEach stores what edit makes of each schedule's latest record, unless that is nil.
func (d *Directory) editEach(ctx context.Context, action string, edit func(*controlv1.Schedule) *controlv1.Schedule) (all []*controlv1.Schedule, err error) {
	var found []*controlv1.Schedule
	err = d.readFresh(ctx, func(s *state) error {
		found = slices.SortedFunc(s.allSchedules, func(a, b *controlv1.Schedule) int {
			return cmp.Or(cmp.Compare(a.GetOrgId(), b.GetOrgId()), cmp.Compare(a.GetAgentId(), b.GetAgentId()), cmp.Compare(a.GetId(), b.GetId()))
		})
		return nil
	})
	for _, schedule := range found {
		var edited *controlv1.Schedule
		err = d.commit(ctx, func(s *state) (*controlv1.Event, error) {
			latest := s.latest(schedule)
			if edited = nil; latest != nil {
				edited = edit(latest)
			}
			if edited == nil || proto.Equal(edited, latest) {
				return nil, nil
			}
			return &controlv1.Event{Action: action, Schedule: edited}, nil
		})
		if err != nil {
			return nil, err
		} else if edited != nil {
			all = append(all, edited)
		}
	}
	return all, err
}

func (s *state) allSchedules(yield func(*controlv1.Schedule) bool) {
	for _, agents := range s.schedules {
		for _, list := range agents {
			for _, schedule := range list {
				if !yield(schedule) {
					return
				}
			}
		}
	}
}

func (s *state) latest(schedule *controlv1.Schedule) *controlv1.Schedule {
	return s.schedule(schedule.GetOrgId(), schedule.GetAgentId(), schedule.GetId())
}

func creatorOf(schedule *controlv1.Schedule) Caller {
	return Caller{UserID: schedule.GetCreator().GetUserId(), CredentialID: schedule.GetCreator().GetCredentialId(), OrgID: schedule.GetOrgId()}
}

// accessLost names what the schedule's creator has lost, if anything.
func (s *state) accessLost(schedule *controlv1.Schedule) string {
	creator := creatorOf(schedule)
	switch _, err := s.agent(creator, schedule.GetAgentId()); {
	case err == nil:
		return ""
	case s.role(creator.OrgID, creator.UserID) == "":
		return pausedForMembership
	case errors.Is(err, refusal.ErrInvalidToken):
		return pausedForKey
	default:
		return pausedForAssignment
	}
}

func pausedFor(schedule *controlv1.Schedule, cause string) *controlv1.Schedule {
	paused := proto.CloneOf(schedule)
	paused.Paused, paused.PausedFor = true, cause
	return paused
}
