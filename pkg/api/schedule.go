package api

import "encoding/json"

// CatchUp says which of a schedule's missed ticks run.
type CatchUp string

// The values of [CatchUp].
const (
	CatchUpLatest CatchUp = "latest"
	CatchUpAll    CatchUp = "all"
	CatchUpNone   CatchUp = "none"
)

// Overlap says what becomes of a tick while the schedule's last run is unfinished.
type Overlap string

// The values of [Overlap].
const (
	OverlapSkip  Overlap = "skip"
	OverlapQueue Overlap = "queue"
)

// ScheduleRequest is the body that creates a schedule. It has either Cron or Every.
type ScheduleRequest struct {
	// Name is optional, and unique among the agent's schedules whatever its letter case.
	Name string `json:"name,omitempty"`
	// Cron has five fields, or is a word such as @daily.
	Cron string `json:"cron,omitempty"`
	// TimeZone is where Cron's times are, such as Europe/Paris. The default is UTC.
	TimeZone string `json:"timeZone,omitempty"`
	// Every is a length of time, such as 90m.
	Every string `json:"every,omitempty"`
	// CatchUp is latest if empty, and Overlap skip.
	CatchUp CatchUp `json:"catchUp,omitempty"`
	Overlap Overlap `json:"overlap,omitempty"`
	Paused  bool    `json:"paused"`

	// The rest is as in a [StartRequest].
	Input   string   `json:"input"`
	Mode    string   `json:"mode,omitempty"`
	Model   string   `json:"model,omitempty"`
	Effort  string   `json:"effort,omitempty"`
	Title   string   `json:"title,omitempty"`
	Scope   string   `json:"scope,omitempty"`
	Webhook *Webhook `json:"webhook,omitempty"`

	Metadata     Metadata        `json:"metadata,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

// ScheduleChange is the body that changes a schedule. A nil field stays as it is, and an empty one goes
// back to its default. Giving Every clears Cron, and the reverse. To give what is there changes nothing.
type ScheduleChange struct {
	Name     *string  `json:"name,omitempty"`
	Cron     *string  `json:"cron,omitempty"`
	TimeZone *string  `json:"timeZone,omitempty"`
	Every    *string  `json:"every,omitempty"`
	CatchUp  *CatchUp `json:"catchUp,omitempty"`
	Overlap  *Overlap `json:"overlap,omitempty"`
	Paused   *bool    `json:"paused,omitempty"`

	Input  *string `json:"input,omitempty"`
	Mode   *string `json:"mode,omitempty"`
	Model  *string `json:"model,omitempty"`
	Effort *string `json:"effort,omitempty"`
	Title  *string `json:"title,omitempty"`
	Scope  *string `json:"scope,omitempty"`
	// Webhook replaces both the URL and the secret. An empty one removes the webhook.
	Webhook *Webhook `json:"webhook,omitempty"`
	// Metadata replaces all of it.
	Metadata *Metadata `json:"metadata,omitempty"`
	// OutputSchema is removed by [NoSchema].
	OutputSchema *json.RawMessage `json:"outputSchema,omitempty"`
}

// NoSchema is the empty value of a [ScheduleChange]'s OutputSchema, since {} is a schema that any JSON fits.
const NoSchema = `""`

// Schedule starts an agent's missions by the clock.
type Schedule struct {
	ID        string `json:"id"`
	AgentSlug string `json:"agentSlug"`
	// ScheduleRequest has the defaults filled in, and never a webhook's secret.
	ScheduleRequest
	// PausedReason is set if houston paused the schedule, and no person.
	PausedReason string `json:"pausedReason,omitempty"`
	CreatedAt    Time   `json:"createdAt"`
	// CreatedBy is the id of the user with whose access it runs.
	CreatedBy string `json:"createdBy"`
	// Next has the coming five times, even while the schedule is paused.
	Next    []Time       `json:"next"`
	LastRun *ScheduleRun `json:"lastRun,omitempty"`
	// Skipped counts the ticks that were due and started no mission.
	Skipped  int           `json:"skipped"`
	LastSkip *ScheduleSkip `json:"lastSkip,omitempty"`
}

// ScheduleRun is a mission that a schedule started, and its tick.
type ScheduleRun struct {
	MissionID    string `json:"missionId"`
	ScheduledFor Time   `json:"scheduledFor"`
}

// ScheduleSkip is a tick that started no mission.
type ScheduleSkip struct {
	ScheduledFor Time   `json:"scheduledFor"`
	Reason       string `json:"reason"`
}

// ScheduleList is all of an agent's schedules, oldest first.
type ScheduleList struct {
	Schedules []Schedule `json:"schedules"`
}
