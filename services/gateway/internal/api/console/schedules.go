package console

import (
	"cmp"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/schedules"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// scheduleInputLength is how many characters of its input a schedule shows.
const scheduleInputLength = 1000

// scheduleRow is a schedule as the reader is shown it.
type scheduleRow struct {
	api.Schedule
	rule string
	// coming are its next runs in words. It has none while it is paused.
	coming []string
	// outcome is that of its last run, and empty if that was erased.
	outcome   api.Status
	mayChange bool
}

func (r scheduleRow) name() string {
	return cmp.Or(r.Name, r.Title, clip(strings.Join(strings.Fields(clip(r.Input, 200)), " "), 60))
}

// skippedLast says that its latest tick started nothing.
func (r scheduleRow) skippedLast() bool {
	return r.LastSkip != nil && (r.LastRun == nil || r.LastSkip.ScheduledFor.After(r.LastRun.ScheduledFor.Time))
}

func (c *console) mountSchedules() {
	const one = agentRoute + "/schedules/{schedule}"
	c.framed(agentRoute+"/schedules", "", func(s *shell) (templ.Component, error) {
		s.follow()
		rows, err := c.scheduleRows(s.visit, s.agent)
		return schedulesPage(s, rows), err
	})
	c.followedAgent("/schedules", func(v *visit) func(survey.Activity) ([]fragment, error) {
		return func(agent survey.Activity) ([]fragment, error) {
			rows, err := c.scheduleRows(v, agent.Agent)
			return []fragment{fragmentOf("schedules", scheduleList(agent, rows))}, err
		}
	})
	c.framed(agentRoute+"/schedules/new", "", func(s *shell) (templ.Component, error) { return newSchedulePage(s), nil })
	c.form(agentRoute+"/schedules/preview", c.previewSchedule)
	c.form(agentRoute+"/schedules", c.createSchedule)
	c.form(one+"/pause", c.setSchedulePaused(true, "Schedule paused."))
	c.form(one+"/resume", c.setSchedulePaused(false, "Schedule resumed."))
	c.form(one+"/delete", func(v *visit) (answer, error) {
		return answer{Notice: "Schedule deleted."}, c.Schedules.Delete(v.ctx, v.caller, v.agentID(), v.r.PathValue("schedule"))
	})
}

func (c *console) scheduleRows(v *visit, agent directory.Agent) ([]scheduleRow, error) {
	list, err := c.Schedules.List(v.ctx, v.caller, agent.Log.ID)
	if err != nil {
		return nil, err
	}
	var lastRuns []string
	for _, schedule := range list.Schedules {
		if schedule.LastRun != nil {
			lastRuns = append(lastRuns, schedule.LastRun.MissionID)
		}
	}
	outcomes, err := c.Survey.Statuses(agent.Log, lastRuns)
	rows, now := make([]scheduleRow, len(list.Schedules)), time.Now()
	for i, schedule := range list.Schedules {
		timing, _ := schedules.TimingOf(schedule.ScheduleRequest, now) // Fails for a zone that this gateway lacks, which has no next runs.
		rows[i] = scheduleRow{Schedule: schedule, rule: ruleOf(schedule.ScheduleRequest, timing), mayChange: agent.Manager || schedule.CreatedBy == v.caller.UserID}
		if schedule.LastRun != nil {
			rows[i].outcome = outcomes[schedule.LastRun.MissionID]
		}
		for _, tick := range schedule.Next {
			if !schedule.Paused && timing.Zone != nil {
				rows[i].coming = append(rows[i].coming, runInWords(tick.In(timing.Zone), now))
			}
		}
	}
	return rows, err
}

func (c *console) previewSchedule(v *visit) (answer, error) {
	if _, err := c.Directory.Agent(v.ctx, v.caller, v.agentID()); err != nil {
		return answer{}, err
	}
	request, err := timingIn(v.form)
	if err != nil {
		return answer{}, err
	}
	now := time.Now()
	timing, err := schedules.TimingOf(request, now)
	var coming []string
	for _, tick := range timing.Next {
		coming = append(coming, runInWords(tick.In(timing.Zone), now))
	}
	return answer{Fragments: []fragment{fragmentOf("schedule-preview", schedulePreview(ruleOf(request, timing), coming))}}, err
}

func (c *console) createSchedule(v *visit) (answer, error) {
	request, err := timingIn(v.form)
	if err != nil {
		return answer{}, err
	}
	request.Name, request.Input, request.Scope = v.form.Get("name"), v.form.Get("input"), v.form.Get("scope")
	request.Overlap, request.CatchUp = api.Overlap(v.form.Get("overlap")), api.CatchUp(v.form.Get("catchUp"))
	_, err = c.Schedules.Create(v.ctx, v.caller, v.agentID(), request, v.r.Header.Get("Idempotency-Key"))
	return answer{Location: v.agentPath() + "/schedules", Notice: "Schedule created."}, err
}

func (c *console) setSchedulePaused(paused bool, notice string) func(*visit) (answer, error) {
	return func(v *visit) (answer, error) {
		_, err := c.Schedules.Change(v.ctx, v.caller, v.agentID(), v.r.PathValue("schedule"), api.ScheduleChange{Paused: &paused})
		return answer{Notice: notice}, err
	}
}

// The words for a schedule's choices, with the default first.
var (
	overlapWords = []labelled{{string(api.OverlapSkip), "Skip this run"}, {string(api.OverlapQueue), "Queue behind it"}}
	catchUpWords = []labelled{{string(api.CatchUpLatest), "Run the last one"}, {string(api.CatchUpAll), "Run them all"}, {string(api.CatchUpNone), "Run none"}}
	repeatWords  = []labelled{
		{"day", "Every day"}, {"weekday", "Every weekday"}, {"week", "Every week"}, {"month", "Every month"}, {"interval", "At an interval"}, {"cron", "By a cron expression"},
	}
	weekdayWords = []labelled{{"MON", "Monday"}, {"TUE", "Tuesday"}, {"WED", "Wednesday"}, {"THU", "Thursday"}, {"FRI", "Friday"}, {"SAT", "Saturday"}, {"SUN", "Sunday"}}
)

func labelIn(choices []labelled, value string) string {
	for _, choice := range choices {
		if choice.value == value {
			return choice.label
		}
	}
	return value
}
