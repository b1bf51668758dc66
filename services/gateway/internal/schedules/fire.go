package schedules

import (
	"context"
	"errors"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/timetable"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// missedAfter is how late a tick may be and still count as on time.
const missedAfter = 10 * time.Second

var (
	errAgentPaused = errors.New("the agent is paused")
	errUnsettled   = errors.New("the schedule has changed, or the directory cannot be confirmed")
)

// progress is how far this gateway has come with one schedule. It is only a cache: the inbox decides.
type progress struct {
	// done is a time up to which no tick is left to offer.
	done time.Time
	// watched is since when ticks could be offered on time. Earlier ones were missed.
	watched time.Time
}

// due picks the tick to offer now, if there is one, and passes over the missed ones that are not to run.
func (p *progress) due(table timetable.Timetable, catchUp api.CatchUp, now time.Time) (tick time.Time, missed bool) {
	missedUpTo := later(p.watched, now.Add(-missedAfter))
	switch tick = table.Next(p.done); {
	case tick.IsZero() || tick.After(now):
		return time.Time{}, false
	case tick.After(missedUpTo):
		return tick, false
	case catchUp == api.CatchUpAll:
		return tick, true
	case catchUp == api.CatchUpNone:
		p.done = missedUpTo
		return p.due(table, catchUp, now)
	default:
		return timetable.Latest(table, p.done, missedUpTo), true
	}
}

// fire offers a schedule's next tick to its agent's inbox, if one is due.
func (s *Service) fire(ctx context.Context, schedule directory.Ticking, table timetable.Timetable, p *progress) error {
	record := schedule.Record
	if err := s.learn(ctx, schedule, p); err != nil {
		return err
	}
	for _, loss := range s.log.Damage.KnownLosses(schedule.Agent.Partition) {
		p.done = later(p.done, loss.Found) // An earlier tick may have run, and its record be among what was lost.
	}
	catchUp, now := api.CatchUp(record.GetCatchUp()), wallClock()
	at, missed := p.due(table, catchUp, now)
	if at.IsZero() {
		return nil
	}
	start, err := s.startOf(ctx, record)
	if err != nil {
		return err
	}
	err = s.missions.Tick(ctx, schedule.Agent, missions.Tick{
		ScheduleID: record.GetId(), At: at, Picked: now, Creator: schedule.Creator(), Request: start,
		Queue:  api.Overlap(record.GetOverlap()) == api.OverlapQueue || (missed && catchUp == api.CatchUpAll),
		Stands: func() bool { return s.directory.Stands(schedule) },
	})
	if err == nil {
		p.done = at
	} else if errors.Is(err, missions.ErrTickTaken) {
		// Unless another gateway stored it, the tick is still owed.
		if err = s.learn(ctx, schedule, p); err == nil && p.done.Before(at) {
			return errUnsettled
		}
	}
	return err
}

// learn takes up what the index knows of a schedule's last tick, and fails if the agent is paused.
func (s *Service) learn(ctx context.Context, schedule directory.Ticking, p *progress) error {
	last, paused, err := s.missions.Ticks(ctx, schedule.Agent, false, schedule.Record.GetId())
	if err != nil {
		return err
	} else if paused {
		return errAgentPaused
	}
	p.done = later(p.done, last[0].GetTime().AsTime())
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
