package client

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/pkg/api"
)

// printMission prints the outcome of a call, unless that is an error.
func printMission(mission api.Mission, asJSON bool, err error) error {
	if err != nil {
		return err
	}
	if asJSON {
		return output.JSON(mission)
	}
	rows := [][]string{{"id", mission.ID}, {"agent", mission.AgentSlug}, {"scope", showName(mission.Scope)}, {"title", mission.Title}, {"status", showStatus(mission)}}
	for _, step := range awaited(mission) {
		if step.Kind == api.InteractionApproval {
			rows = append(rows, []string{"approval", fmt.Sprintf("%s (%s)", step.ID, step.Tool)})
		}
	}
	rows = append(rows, []string{"turn", strconv.Itoa(mission.Turn)}, []string{"created", showTime(mission.CreatedAt)})
	if mission.ScheduleID != "" {
		rows = append(rows, []string{"schedule", mission.ScheduleID + ", for " + showTime(mission.ScheduledFor)})
	}
	if mission.Parent != nil {
		rows = append(rows, []string{"parent", showRelative(*mission.Parent)})
	}
	for _, child := range mission.Children {
		rows = append(rows, []string{"child", showRelative(child)})
	}
	return printRecord(rows, mission.Result+mission.Error)
}

// printRecord prints the labels that have values, and below them a text with its lines.
func printRecord(rows [][]string, text string) error {
	err := output.Table(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	if err == nil && text != "" {
		output.Text("\n" + strings.TrimSuffix(text, "\n") + "\n")
	}
	return err
}

func printDeleted(id string, asJSON bool, err error) error {
	if err != nil {
		return err
	} else if asJSON {
		return output.JSON(map[string]string{"id": id})
	}
	fmt.Println("Deleted", id)
	return nil
}

// printMissions leaves out the columns that no mission fills.
func printMissions(missions []api.Mission) error {
	const scopeColumn, childrenColumn = 4, 6
	rows := [][]string{{"ID", "STATUS", "TURN", "CREATED", "SCOPE", "STARTED BY", "CHILDREN", "TITLE"}}
	for _, m := range missions {
		var origin, children string
		if m.Parent != nil {
			origin = "mission " + m.Parent.ID
		} else if m.ScheduleID != "" {
			origin = "schedule " + m.ScheduleID
		}
		if len(m.Children) > 0 {
			children = strconv.Itoa(len(m.Children))
		}
		rows = append(rows, []string{m.ID, showStatus(m), strconv.Itoa(m.Turn), showTime(m.CreatedAt), showName(m.Scope), origin, children, m.Title})
	}
	for column := childrenColumn; column >= scopeColumn; column-- {
		if slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			continue
		}
		for i, row := range rows {
			rows[i] = slices.Delete(row, column, column+1)
		}
	}
	return output.Table(rows)
}

func awaited(mission api.Mission) []api.Interaction {
	if mission.PendingInteraction == nil {
		return nil
	}
	return mission.PendingInteraction.Steps
}

var awaitedWords = map[string]string{api.InteractionQuestion: "an answer", api.InteractionApproval: "approval", api.InteractionPlan: "a plan's review"}

// showStatus says what a mission waits for, where the API's status is only "completed", "running" or "queued".
func showStatus(mission api.Mission) string {
	status := string(mission.Status)
	var wanted []string
	for _, step := range awaited(mission) {
		if words := cmp.Or(awaitedWords[step.Kind], step.Kind); !slices.Contains(wanted, words) {
			wanted = append(wanted, words)
		}
	}
	switch {
	case len(wanted) > 0:
		status = "waiting for " + strings.Join(wanted, " and ") + until(mission.PendingInteraction.ExpiresAt)
	case mission.Waiting != nil:
		status = showWait(*mission.Waiting)
	case mission.Status == api.Queued:
		status += until(mission.StartAt)
	}
	if mission.QueuedMessages > 0 {
		status += ", " + count(mission.QueuedMessages, "message") + " queued"
	}
	return status
}

func showWait(wait api.Wait) string {
	switch wait.Kind {
	case api.WaitSleep:
		return "sleeping" + until(wait.Until)
	case api.WaitSignal:
		return "waiting for the signal " + showName(wait.Name) + until(wait.Until)
	}
	return "waiting for " + wait.Kind
}

func until(at api.Time) string {
	if at.IsZero() {
		return ""
	}
	return " until " + showTime(at)
}

func showTime(at api.Time) string { return at.Local().Format(time.DateTime) }

func showRelative(relative api.Relative) string {
	if relative.Remote {
		return fmt.Sprintf("task %s of the remote agent %s", showName(relative.ID), relative.AgentSlug)
	}
	return relative.ID + " of agent " + relative.AgentSlug
}

// showName quotes a name of the user's making, such as a scope, unless it is one plain word. Two names
// that differ then look different, and none can command a terminal.
func showName(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` || strings.Contains(name, " ") {
		return strings.ReplaceAll(quoted, "  ", ` \x20`) // A table would close up a run of spaces.
	}
	return name
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
