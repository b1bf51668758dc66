package agentfile

import (
	"context"
	"slices"

	"github.com/houston/houston/internal/cli/manageclient"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

// ScheduleStep is what applying a file does to one schedule.
type ScheduleStep struct {
	Outcome

	request api.ScheduleRequest
	change  api.ScheduleChange
}

// planSchedules matches by name, so a schedule with none is not the file's business. Removals go
// first, since they make room.
func planSchedules(have []api.Schedule, wanted []Schedule, prune bool) (steps []ScheduleStep) {
	for _, schedule := range have {
		if schedule.Name != "" && !slices.ContainsFunc(wanted, func(s Schedule) bool { return nameKey(s.Name) == nameKey(schedule.Name) }) {
			steps = append(steps, ScheduleStep{Outcome: leftOver(schedule.ID, schedule.Name, prune)})
		}
	}
	for _, want := range wanted {
		step, before := ScheduleStep{Outcome: Outcome{Action: Create, Name: want.Name}, request: want.request()}, api.ScheduleRequest{}
		if i := slices.IndexFunc(have, func(s api.Schedule) bool { return nameKey(s.Name) == nameKey(want.Name) }); i >= 0 {
			step.Action, step.ID, before = Change, have[i].ID, have[i].ScheduleRequest
		}
		if want.Paused == "" {
			step.request.Paused = before.Paused
		}
		if step.Differences, step.change = compareSchedules(before, step.request); len(step.Differences) == 0 {
			step.Action = Unchanged
		}
		steps = append(steps, step)
	}
	return steps
}

func (s *ScheduleStep) take(ctx context.Context, rest *client.Client, agent string) error {
	schedule, err := manageclient.Outwait(ctx, func() (api.Schedule, error) {
		switch {
		case s.Action == Create:
			return rest.CreateSchedule(ctx, agent, s.request, "")
		case s.Action == Remove:
			return api.Schedule{ID: s.ID}, rest.DeleteSchedule(ctx, agent, s.ID)
		case s.change != api.ScheduleChange{}:
			return rest.ChangeSchedule(ctx, agent, s.ID, s.change)
		}
		return api.Schedule{ID: s.ID}, nil
	})
	s.ID = schedule.ID
	return err
}
