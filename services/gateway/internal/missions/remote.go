package missions

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// RemoteTasks are those of one ending of a mission.
type RemoteTasks struct {
	// Since is its time.
	Since time.Time
	Tasks []*eventsv1.Child
	// Abandoned says that they are to be canceled. Otherwise the turn waits for a report on each.
	Abandoned bool
}

// RemoteTasks gives no tasks for work that is done.
func (s *Service) RemoteTasks(ctx context.Context, work index.RemoteWork) (found RemoteTasks, err error) {
	row, err := s.read.Row(work.Agent, work.ID)
	if errors.Is(err, refusal.ErrMissionNotFound) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	ending, err := s.read.Outline(ctx, work.Agent, work.Ending)
	if found.Since, found.Abandoned = ending.GetTime().AsTime(), slices.Contains(row.Abandoning, work.Ending); found.Abandoned {
		found.Tasks = ending.GetEnded().GetAbandoned()
	} else if row.Last().End == work.Ending {
		found.Tasks = unreported(row, ending.GetEnded().GetWait())
	}
	return found, err
}

// Report answers a call of the suspension at a position, unless the call has an answer or the turn has gone on.
func (s *Service) Report(ctx context.Context, agent events.Agent, missionID string, suspension uint64, report *eventsv1.Reported) error {
	note := events.Note{MissionID: missionID, Note: &eventsv1.Event{Body: &eventsv1.Event_Reported{Reported: report}}}
	return s.noteIf(ctx, agent, note, func(row index.Mission) bool {
		return row.Last().End == suspension && slices.ContainsFunc(row.Wait.Children, func(child events.Awaited) bool {
			return child.CallID == report.GetCallId() && child.Answer == 0 && !child.Exists
		})
	})
}

// Canceled records that the tasks which the ending at a position abandoned need no more canceling.
func (s *Service) Canceled(ctx context.Context, agent events.Agent, missionID string, ending uint64) error {
	return s.noteIf(ctx, agent, handled(missionID, ending), func(row index.Mission) bool { return slices.Contains(row.Abandoning, ending) })
}

// noteIf stores a note if the mission's row still needs it, and returns once the index has it.
func (s *Service) noteIf(ctx context.Context, agent events.Agent, note events.Note, needed func(index.Mission) bool) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	stored, err := s.desk.Write(ctx, agent, inbox.Request{Decide: func(r *inbox.Round) error {
		if row, err := r.Row(note.MissionID); err != nil || !needed(row) {
			return err
		}
		return r.Note(note)
	}})
	if err != nil {
		return err
	}
	return s.index.Reach(ctx, agent.Partition, stored.Position)
}
