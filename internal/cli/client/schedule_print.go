package client

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/internal/cli/agentfile"
	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/domain/timetable"
	"github.com/houston/houston/pkg/api"
)

// printSchedule prints the outcome of a call, unless that is an error.
func printSchedule(s api.Schedule, asJSON bool, err error) error {
	if err != nil {
		return err
	} else if asJSON {
		return output.JSON(s)
	}
	rows := [][]string{
		{"id", s.ID}, {"name", s.Name}, {"agent", s.AgentSlug}, {"when", showTimes(s)}, {"status", showPause(s)},
		{"catchUp", string(s.CatchUp)}, {"overlap", string(s.Overlap)}, {"mode", s.Mode}, {"model", s.Model}, {"effort", s.Effort},
		{"title", s.Title}, {"scope", showName(s.Scope)}, {"webhook", cmp.Or(s.Webhook, &api.Webhook{}).URL},
		{"metadata", agentfile.MetadataText(s.Metadata)}, {"outputSchema", string(s.OutputSchema)},
	}
	if run := s.LastRun; run != nil {
		rows = append(rows, []string{"last run", fmt.Sprintf("%s, mission %s", showTick(s, run.ScheduledFor), run.MissionID)})
	}
	if skip := s.LastSkip; skip != nil {
		rows = append(rows, []string{"skipped", fmt.Sprintf("%s, the last at %s: %s", count(s.Skipped, "tick"), showTick(s, skip.ScheduledFor), skip.Reason)})
	}
	label := "next"
	for _, at := range s.Next {
		rows, label = append(rows, []string{label, showTick(s, at)}), ""
	}
	return printRecord(rows, s.Input)
}

func printSchedules(schedules []api.Schedule) error {
	rows := [][]string{{"ID", "NAME", "WHEN", "NEXT", "SKIPPED", "STATUS"}}
	for _, s := range schedules {
		next := "-"
		if !s.Paused && len(s.Next) > 0 {
			next = showTick(s, s.Next[0])
		}
		rows = append(rows, []string{s.ID, cmp.Or(s.Name, "-"), showTimes(s), next, strconv.Itoa(s.Skipped), showPause(s)})
	}
	return output.Table(rows)
}

func showTimes(s api.Schedule) string {
	if s.Every != "" {
		return "every " + s.Every
	}
	return fmt.Sprintf("%s (%s)", s.Cron, s.TimeZone)
}

func showPause(s api.Schedule) string {
	if !s.Paused {
		return "active"
	}
	return strings.TrimSuffix("paused: "+s.PausedReason, ": ")
}

// showTick writes a time in the zone of the expression that gave it, or else in the reader's.
func showTick(s api.Schedule, at api.Time) string {
	zone, err := timetable.Zone(s.TimeZone)
	if err != nil || s.Cron == "" {
		zone = time.Local
	}
	return at.In(zone).Format("Mon " + time.DateTime + " MST")
}
