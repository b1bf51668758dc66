package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/text/instant"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

type scheduleCommands struct {
	Create scheduleCreate `cmd:"" help:"Have an agent start a mission by the clock."`
	List   scheduleList   `cmd:"" help:"List an agent's schedules."`
	Get    scheduleGet    `cmd:"" help:"Show a schedule, with its coming times."`
	Update scheduleUpdate `cmd:"" help:"Change what the flags name. An empty value clears it."`
	Pause  schedulePause  `cmd:"" help:"Start no more missions until it is resumed."`
	Resume scheduleResume `cmd:"" help:"Let a paused schedule start missions again."`
	Delete scheduleDelete `cmd:"" help:"Remove a schedule. Its missions stay."`
}

// scheduleFlags say what a schedule is. A flag that was not given is nil.
type scheduleFlags struct {
	Name     *string `placeholder:"NAME" help:"A name to call it by, and by which a file of agents matches it."`
	Cron     *string `xor:"times" placeholder:"EXPRESSION" help:"Its times, such as '0 9 * * MON-FRI' or @daily."`
	Every    *string `xor:"times" placeholder:"LENGTH" help:"The time between its missions, such as 90m."`
	TimeZone *string `placeholder:"ZONE" help:"Where the times of --cron are, such as Europe/Paris (default: UTC)."`
	CatchUp  *string `placeholder:"WHICH" help:"Which missed ticks run after downtime: latest (the default), all or none."`
	Overlap  *string `placeholder:"WHAT" help:"What becomes of a tick while the last run is unfinished: skip (the default) or queue."`
	Mode     *string `placeholder:"MODE" help:"execute, plan or auto (the default)."`
	Model    *string `placeholder:"MODEL" help:"A model of the agent's provider, or PROVIDER/MODEL."`
	Effort   *string `placeholder:"EFFORT" help:"minimal, low, medium, high or xhigh."`
	Title    *string `placeholder:"TEXT" help:"Its missions' title (default: made from the input)."`
	Scope    *string `placeholder:"SCOPE" help:"Let its missions share this scope's workspace."`
	Webhook  *string `placeholder:"URL" help:"Where to deliver its missions' endings, signed with HOUSTON_WEBHOOK_SECRET if it is set."`

	Metadata     []string `sep:"none" placeholder:"KEY=VALUE" help:"Its missions' metadata. Repeat it for more; together they replace what it had."`
	OutputSchema *string  `placeholder:"FILE|JSON" help:"A JSON Schema that its missions' results must fit (default: the agent's)."`
}

func (f scheduleFlags) data() (api.Metadata, json.RawMessage, error) {
	metadata, metadataErr := readMetadata(f.Metadata)
	outputSchema, schemaErr := readSchema(valueOf(f.OutputSchema))
	return metadata, outputSchema, cmp.Or(metadataErr, schemaErr)
}

// Validate is called by kong.
func (f scheduleFlags) Validate() error { return checkEffort(valueOf(f.Effort)) }

func valueOf(flag *string) string { return *cmp.Or(flag, new("")) }

type scheduleCreate struct {
	agentRef
	scheduleFlags
	Paused         bool     `help:"Create it paused."`
	IdempotencyKey string   `placeholder:"KEY" help:"Makes a repeat of this command create nothing."`
	Input          []string `arg:"" help:"What the agent is to do each time, or - for standard input."`
}

func (s *scheduleCreate) Run(ctx context.Context) error {
	c, agent, err := s.find(ctx, apiKey)
	if err != nil {
		return err
	}
	request := api.ScheduleRequest{
		Name: valueOf(s.Name), Cron: valueOf(s.Cron), Every: valueOf(s.Every), TimeZone: valueOf(s.TimeZone), Paused: s.Paused,
		CatchUp: api.CatchUp(valueOf(s.CatchUp)), Overlap: api.Overlap(valueOf(s.Overlap)), Webhook: webhookAt(valueOf(s.Webhook)),
		Mode: valueOf(s.Mode), Model: valueOf(s.Model), Effort: valueOf(s.Effort), Title: valueOf(s.Title), Scope: valueOf(s.Scope),
	}
	if request.Metadata, request.OutputSchema, err = s.data(); err != nil {
		return err
	}
	if request.Input, err = readInput(s.Input); err != nil {
		return err
	}
	schedule, err := c.CreateSchedule(ctx, agent, request, s.IdempotencyKey)
	return printSchedule(schedule, s.JSON, err)
}

type scheduleList struct{ agentRef }

func (s *scheduleList) Run(ctx context.Context) error {
	c, agent, err := s.find(ctx, apiKey)
	if err != nil {
		return err
	}
	schedules, err := c.Schedules(ctx, agent)
	if err != nil {
		return err
	} else if s.JSON {
		return output.JSON(api.ScheduleList{Schedules: schedules})
	}
	return printSchedules(schedules)
}

// scheduleRef names a schedule.
type scheduleRef struct {
	agentRef
	Schedule string `arg:"" help:"The schedule's id or name."`
}

func (r scheduleRef) find(ctx context.Context) (*client.Client, api.Schedule, error) {
	c, agent, err := r.agentRef.find(ctx, apiKey)
	if err != nil {
		return nil, api.Schedule{}, err
	}
	schedules, err := c.Schedules(ctx, agent)
	if err != nil {
		return nil, api.Schedule{}, err
	}
	given, named := strings.TrimSpace(r.Schedule), api.Schedule{}
	for _, schedule := range schedules {
		if strings.EqualFold(schedule.ID, given) {
			return c, schedule, nil
		} else if given != "" && strings.EqualFold(schedule.Name, given) {
			named = schedule
		}
	}
	if named.ID == "" {
		err = fmt.Errorf("the agent has no schedule with the id or name %q; `houston schedule list` shows those that it has", given)
	}
	return c, named, err
}

func (r scheduleRef) change(ctx context.Context, change api.ScheduleChange) error {
	c, schedule, err := r.find(ctx)
	if err == nil {
		schedule, err = c.ChangeSchedule(ctx, schedule.AgentSlug, schedule.ID, change)
	}
	return printSchedule(schedule, r.JSON, err)
}

type scheduleGet struct {
	scheduleRef
	After string `placeholder:"TIME" help:"Show the times that follow this one, or a length of time from now."`
}

func (s *scheduleGet) Run(ctx context.Context) error {
	after, err := parseTime("--after", s.After)
	if err != nil {
		return err
	}
	c, schedule, err := s.find(ctx)
	if err == nil && !after.IsZero() {
		schedule, err = c.Schedule(ctx, schedule.AgentSlug, schedule.ID, after.Time)
	}
	return printSchedule(schedule, s.JSON, err)
}

// parseTime reads a flag that takes a time, or a length of time from now. An empty one is the zero time.
func parseTime(flag, given string) (at api.Time, err error) {
	if given == "" {
		return at, nil
	}
	if at.Time, _, err = instant.ParseFrom(time.Now(), given); err != nil {
		return at, fmt.Errorf("%s: %w", flag, err)
	}
	return at, nil
}

type scheduleUpdate struct {
	scheduleRef
	scheduleFlags
	Input *string `placeholder:"TEXT" help:"What the agent is to do each time, or - for standard input."`
}

func (s *scheduleUpdate) Run(ctx context.Context) error {
	change := api.ScheduleChange{
		Name: s.Name, Cron: s.Cron, Every: s.Every, TimeZone: s.TimeZone, CatchUp: (*api.CatchUp)(s.CatchUp), Overlap: (*api.Overlap)(s.Overlap),
		Mode: s.Mode, Model: s.Model, Effort: s.Effort, Title: s.Title, Scope: s.Scope,
	}
	if s.Webhook != nil {
		change.Webhook = cmp.Or(webhookAt(*s.Webhook), &api.Webhook{})
	}
	metadata, outputSchema, err := s.data()
	if err != nil {
		return err
	}
	if s.Metadata != nil {
		change.Metadata = &metadata
	}
	if s.OutputSchema != nil {
		change.OutputSchema = new(json.RawMessage(cmp.Or(string(outputSchema), api.NoSchema)))
	}
	if s.Input != nil {
		input, err := readInput([]string{*s.Input})
		if change.Input = &input; err != nil {
			return err
		}
	}
	if change == (api.ScheduleChange{}) {
		return errors.New("nothing to change: give a flag such as --cron or --input")
	}
	return s.change(ctx, change)
}

type schedulePause struct{ scheduleRef }

func (s *schedulePause) Run(ctx context.Context) error {
	return s.change(ctx, api.ScheduleChange{Paused: new(true)})
}

type scheduleResume struct{ scheduleRef }

func (s *scheduleResume) Run(ctx context.Context) error {
	return s.change(ctx, api.ScheduleChange{Paused: new(false)})
}

type scheduleDelete struct{ scheduleRef }

func (s *scheduleDelete) Run(ctx context.Context) error {
	c, schedule, err := s.find(ctx)
	if err == nil {
		err = c.DeleteSchedule(ctx, schedule.AgentSlug, schedule.ID)
	}
	return printDeleted(schedule.ID, s.JSON, err)
}
