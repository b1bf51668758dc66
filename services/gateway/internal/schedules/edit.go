package schedules

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/timetable"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/api"
)

// settingAll lets a new schedule be checked as a change of an empty one.
func settingAll(r api.ScheduleRequest) api.ScheduleChange {
	return api.ScheduleChange{
		Name: &r.Name, Cron: &r.Cron, TimeZone: &r.TimeZone, Every: &r.Every, CatchUp: &r.CatchUp, Overlap: &r.Overlap, Paused: &r.Paused,
		Input: &r.Input, Mode: &r.Mode, Model: &r.Model, Effort: &r.Effort, Title: &r.Title, Scope: &r.Scope, Webhook: r.Webhook,
		Metadata: &r.Metadata, OutputSchema: &r.OutputSchema,
	}
}

func (s *Service) tryChange(ctx context.Context, caller directory.Caller, agentID, scheduleID string, change api.ScheduleChange) (directory.Agent, *controlv1.Schedule, error) {
	agent, before, err := s.directory.OwnSchedule(ctx, caller, agentID, scheduleID)
	if err != nil {
		return agent, nil, err
	}
	record := proto.CloneOf(before)
	if err = s.edit(ctx, agent, record, change, time.Now()); err == nil {
		record, err = s.directory.ReplaceSchedule(ctx, caller, before, record)
	}
	return agent, record, err
}

// edit writes a change into a record, or refuses it.
func (s *Service) edit(ctx context.Context, agent directory.Agent, record *controlv1.Schedule, change api.ScheduleChange, now time.Time) error {
	if err := editTiming(record, change, now); err != nil {
		return err
	}
	record.Name = given(change.Name, record.GetName())
	record.CatchUp = word(given(change.CatchUp, api.CatchUp(record.GetCatchUp())), api.CatchUpLatest)
	record.Overlap = word(given(change.Overlap, api.Overlap(record.GetOverlap())), api.OverlapSkip)
	if catchUp := api.CatchUp(record.GetCatchUp()); catchUp != api.CatchUpLatest && catchUp != api.CatchUpAll && catchUp != api.CatchUpNone {
		return refusal.Invalid("invalid 'catchUp' %.40q (want latest|all|none)", catchUp)
	}
	if overlap := api.Overlap(record.GetOverlap()); overlap != api.OverlapSkip && overlap != api.OverlapQueue {
		return refusal.Invalid("invalid 'overlap' %.40q (want skip|queue)", overlap)
	}
	paused := given(change.Paused, record.GetPaused())
	if record.GetPaused() && !paused {
		record.Since = timestamppb.New(now)
	}
	record.Paused = paused
	return s.editStart(ctx, agent, record, change)
}

// editTiming begins the schedule anew if its times change. Another spelling of the same ones does not.
func editTiming(record *controlv1.Schedule, change api.ScheduleChange, now time.Time) error {
	before, _ := timetableOf(record) // A new schedule has none.
	cron, every := timetable.Tidy(given(change.Cron, "")), timetable.Tidy(given(change.Every, ""))
	if cron == "" && every == "" {
		cron, every = timetable.Tidy(given(change.Cron, record.GetCron())), timetable.Tidy(given(change.Every, record.GetEvery()))
	}
	if (cron == "") == (every == "") {
		return refusal.Invalid(`a schedule needs exactly one of 'cron', such as "0 9 * * MON-FRI", and 'every', such as "90m"`)
	}
	zone, err := timetable.Zone(given(change.TimeZone, record.GetTimeZone()))
	if err != nil {
		return refusal.Invalid("invalid 'timeZone': %v", err)
	}
	record.Cron, record.Every, record.TimeZone = cron, every, zone.String()
	table, err := timetableOf(record)
	if err == nil && !reflect.DeepEqual(table, before) {
		record.Origin, record.Since = timestamppb.New(now), timestamppb.New(now)
	}
	return err
}

func timetableOf(record *controlv1.Schedule) (timetable.Timetable, error) {
	if record.GetEvery() != "" {
		length, err := timetable.ParseEvery(record.GetEvery())
		if err != nil {
			return nil, refusal.Invalid("invalid 'every': %v", err)
		}
		return timetable.Interval{Origin: record.GetOrigin().AsTime(), Length: length}, nil
	}
	zone, err := timetable.Zone(record.GetTimeZone())
	if err != nil {
		return nil, refusal.Invalid("invalid 'timeZone': %v", err)
	}
	table, err := timetable.ParseCron(record.GetCron(), zone)
	if err != nil {
		return nil, refusal.Invalid("invalid 'cron': %v", err)
	}
	return table, nil
}

// editStart checks only a start that changes, so that a schedule whose model was withdrawn can still be paused.
func (s *Service) editStart(ctx context.Context, agent directory.Agent, record *controlv1.Schedule, change api.ScheduleChange) error {
	before, err := s.startOf(ctx, record)
	if err != nil {
		return err
	}
	start := api.StartRequest{
		Input: given(change.Input, before.Input), Mode: given(change.Mode, before.Mode), Model: given(change.Model, before.Model),
		Effort: given(change.Effort, before.Effort), Title: given(change.Title, before.Title), Scope: given(change.Scope, before.Scope),
		Webhook: cmp.Or(change.Webhook, before.Webhook), Metadata: given(change.Metadata, before.Metadata), OutputSchema: given(change.OutputSchema, before.OutputSchema),
	}
	if string(start.OutputSchema) == api.NoSchema {
		start.OutputSchema = nil
	}
	if start.Webhook != nil && *start.Webhook == (api.Webhook{}) {
		start.Webhook = nil
	}
	if start.Input != "" && reflect.DeepEqual(start, before) {
		return nil
	}
	if err := s.missions.CheckStart(ctx, agent, &start); err != nil {
		return err
	}
	record.Input, record.Mode, record.Model, record.Effort, record.Title, record.Scope = start.Input, start.Mode, start.Model, start.Effort, start.Title, start.Scope
	record.Metadata, record.OutputSchema = start.Metadata, string(start.OutputSchema)
	if start.Webhook == nil {
		record.Webhook = nil
	} else if *start.Webhook != given(before.Webhook, api.Webhook{}) { // Sealed again, it would count as a change.
		record.Webhook = s.keys.Ring().Webhook(start.Webhook.URL, start.Webhook.Secret, record.GetId())
	}
	return nil
}

// startOf is what each tick starts, with the webhook in the clear.
func (s *Service) startOf(ctx context.Context, record *controlv1.Schedule) (start api.StartRequest, err error) {
	start = api.StartRequest{
		Input: record.GetInput(), Mode: record.GetMode(), Model: record.GetModel(), Effort: record.GetEffort(), Title: record.GetTitle(), Scope: record.GetScope(),
		Metadata: record.GetMetadata(),
	}
	if record.GetOutputSchema() != "" {
		start.OutputSchema = json.RawMessage(record.GetOutputSchema())
	}
	if record.GetWebhook() != nil {
		start.Webhook = &api.Webhook{}
		start.Webhook.URL, start.Webhook.Secret, err = s.keys.Reveal(ctx, record.GetWebhook(), record.GetId())
	}
	return start, err
}

func given[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

func word[T ~string](value, otherwise T) string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(string(value))), string(otherwise))
}
