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
	rows := [][]string{{"id", mission.ID}, {"agent", mission.AgentSlug}}
	if mission.Scope != "" {
		rows = append(rows, []string{"scope", showName(mission.Scope)})
	}
	rows = append(rows, []string{"title", mission.Title}, []string{"status", showStatus(mission)})
	for _, step := range awaited(mission) {
		if step.Kind == api.InteractionApproval {
			rows = append(rows, []string{"approval", fmt.Sprintf("%s (%s)", step.ID, step.Tool)})
		}
	}
	rows = append(rows, []string{"turn", strconv.Itoa(mission.Turn)}, []string{"created", mission.CreatedAt.Local().Format(time.DateTime)})
	if err := output.Table(rows); err != nil {
		return err
	}
	if text := mission.Result + mission.Error; text != "" {
		output.Text("\n" + strings.TrimSuffix(text, "\n") + "\n")
	}
	return nil
}

// printMissions has a column of scopes only if a mission has one.
func printMissions(missions []api.Mission) error {
	const scopeColumn = 4
	rows := [][]string{{"ID", "STATUS", "TURN", "CREATED", "SCOPE", "TITLE"}}
	for _, m := range missions {
		rows = append(rows, []string{m.ID, showStatus(m), strconv.Itoa(m.Turn), m.CreatedAt.Local().Format(time.DateTime), showName(m.Scope), m.Title})
	}
	if !slices.ContainsFunc(missions, func(m api.Mission) bool { return m.Scope != "" }) {
		for i, row := range rows {
			rows[i] = slices.Delete(row, scopeColumn, scopeColumn+1)
		}
	}
	return output.Table(rows)
}

func awaited(mission api.Mission) []api.Interaction {
	if mission.PendingInteraction == nil || mission.Status.Active() {
		return nil
	}
	return mission.PendingInteraction.Steps
}

var awaitedWords = map[string]string{api.InteractionQuestion: "an answer", api.InteractionApproval: "approval", api.InteractionPlan: "a plan's review"}

// showStatus says what a mission waits for, where the API's status is only "completed".
func showStatus(mission api.Mission) string {
	status := string(mission.Status)
	var wanted []string
	for _, step := range awaited(mission) {
		if words := cmp.Or(awaitedWords[step.Kind], step.Kind); !slices.Contains(wanted, words) {
			wanted = append(wanted, words)
		}
	}
	if len(wanted) > 0 {
		status = "waiting for " + strings.Join(wanted, " and ")
	}
	if mission.QueuedMessages > 0 {
		status += ", " + count(mission.QueuedMessages, "message") + " queued"
	}
	return status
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
