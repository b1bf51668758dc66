package schedules

import (
	"context"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/timetable"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// comingTicks is how many times a schedule shows.
const comingTicks = 5

func (s *Service) showOne(ctx context.Context, agent directory.Agent, record *controlv1.Schedule, after time.Time) (api.Schedule, error) {
	shown, err := s.show(ctx, agent, []*controlv1.Schedule{record}, after)
	if err != nil {
		return api.Schedule{}, err
	}
	return shown[0], nil
}

// show gives the times that follow after, and every tick that any gateway has stored.
func (s *Service) show(ctx context.Context, agent directory.Agent, records []*controlv1.Schedule, after time.Time) ([]api.Schedule, error) {
	scheduleIDs := make([]string, len(records))
	for i, record := range records {
		scheduleIDs[i] = record.GetId()
	}
	ticks, _, err := s.missions.Ticks(ctx, agent.Log, true, scheduleIDs...)
	if err != nil {
		return nil, err
	}
	shown := make([]api.Schedule, len(records))
	for i, record := range records {
		if shown[i], err = s.describe(ctx, record, ticks[i], after); err != nil {
			return nil, err
		}
	}
	return shown, nil
}

func (s *Service) describe(ctx context.Context, record *controlv1.Schedule, last *eventsv1.Tick, after time.Time) (api.Schedule, error) {
	start, err := s.startOf(ctx, record)
	if err != nil {
		return api.Schedule{}, err
	}
	shown := api.Schedule{
		ID: record.GetId(), AgentSlug: record.GetAgentId(),
		ScheduleRequest: api.ScheduleRequest{
			Name: record.GetName(), Cron: record.GetCron(), TimeZone: record.GetTimeZone(), Every: record.GetEvery(),
			CatchUp: api.CatchUp(record.GetCatchUp()), Overlap: api.Overlap(record.GetOverlap()), Paused: record.GetPaused(),
			Input: start.Input, Mode: start.Mode, Model: start.Model, Effort: start.Effort, Title: start.Title, Scope: start.Scope,
			Metadata: start.Metadata, OutputSchema: start.OutputSchema,
		},
		PausedReason: directory.PausedReason(record),
		CreatedAt:    view.Time(record.GetCreatedAt()), CreatedBy: record.GetCreator().GetUserId(),
		Next:    []api.Time{},
		Skipped: int(last.GetSkipped()),
	}
	if start.Webhook != nil {
		shown.Webhook = &api.Webhook{URL: start.Webhook.URL}
	}
	// A zone that this gateway lacks must not hide the agent's other schedules.
	if table, err := timetableOf(record); err == nil {
		for _, tick := range timetable.Coming(table, after, comingTicks) {
			shown.Next = append(shown.Next, api.Time{Time: tick})
		}
	}
	if last.GetMissionId() != "" {
		shown.LastRun = &api.ScheduleRun{MissionID: last.GetMissionId(), ScheduledFor: view.Time(last.GetStartedFor())}
	}
	if last.GetSkippedFor() != nil {
		shown.LastSkip = &api.ScheduleSkip{ScheduledFor: view.Time(last.GetSkippedFor()), Reason: last.GetSkipReason()}
	}
	return shown, nil
}
