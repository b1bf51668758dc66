package admin

import (
	"context"
	"fmt"

	"github.com/houston/houston/internal/backup"
	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/internal/store"
)

type resumeCommand struct{ streamsFlags }

type resumeReport struct {
	Agents    []queueStatus    `json:"resumedAgents"`
	Schedules []scheduleStatus `json:"resumedSchedules"`
	Left      []queueStatus    `json:"pausedAgents"`
}

// scheduleStatus has no name, which is its organization's text.
type scheduleStatus struct {
	Org      string `json:"org"`
	Agent    string `json:"agent"`
	Schedule string `json:"schedule"`
}

func scheduleStatuses(schedules []*controlv1.Schedule) []scheduleStatus {
	shown := make([]scheduleStatus, len(schedules))
	for i, schedule := range schedules {
		shown[i] = scheduleStatus{Org: schedule.GetOrgId(), Agent: schedule.GetAgentId(), Schedule: schedule.GetId()}
	}
	return shown
}

func printSchedules(schedules []scheduleStatus) error {
	rows := [][]string{{"ORG", "AGENT", "SCHEDULE"}}
	for _, schedule := range schedules {
		rows = append(rows, []string{schedule.Org, schedule.Agent, schedule.Schedule})
	}
	return output.Table(rows)
}

func (c *resumeCommand) Run(ctx context.Context) error {
	return c.withLog(ctx, "resume", reachNATS, store.Open, func(log *store.Log) error {
		resumed, err := backup.Resume(ctx, log)
		if err != nil {
			return fmt.Errorf("%w; run `houston resume` again for the rest", err)
		}
		report := resumeReport{Agents: queueStatuses(resumed.Agents), Schedules: scheduleStatuses(resumed.Schedules), Left: queueStatuses(resumed.Left)}
		if c.JSON {
			return output.JSON(report)
		}
		return report.print()
	})
}

func (r resumeReport) print() error {
	fmt.Printf("Resumed what a restore had paused: agents %d, schedules %d.\n", len(r.Agents), len(r.Schedules))
	if len(r.Left) == 0 {
		return nil
	}
	fmt.Print("\nThese agents stay paused until one of their managers runs `houston agent resume`:\n\n")
	rows := [][]string{{"ORG", "AGENT", "QUEUED"}}
	for _, queue := range r.Left {
		rows = append(rows, []string{queue.Org, queue.Agent, fmt.Sprint(queue.Queued)})
	}
	return output.Table(rows)
}
