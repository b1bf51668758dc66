package client

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/houston/houston/internal/cli/agentfile"
	"github.com/houston/houston/internal/cli/output"
)

type applyCommand struct {
	manageFlags
	File   string `short:"f" required:"" placeholder:"FILE" help:"The file of agents."`
	DryRun bool   `help:"Show what would change, and change nothing."`
	Prune  bool   `help:"Remove, for good, the agents that the file lacks."`
}

func (c *applyCommand) Run(ctx context.Context) error {
	file, err := agentfile.Load(c.File)
	if err != nil {
		return err
	}
	if file.Org != "" {
		if given := strings.TrimSpace(c.Org); given != "" && !strings.EqualFold(given, file.Org) {
			return fmt.Errorf("%s is for organization %s, not %s: leave out --org and HOUSTON_ORG, or change the file", c.File, file.Org, given)
		}
		if err := c.actIn(file.Org); err != nil {
			return err
		}
	}
	steps, err := file.Plan(ctx, c.api, c.Prune)
	if err != nil {
		return err
	}
	counts := map[string]int{}
	for i := range steps {
		if !c.DryRun {
			if err := steps[i].Take(ctx, c.api); err != nil {
				return err
			}
		}
		if counts[steps[i].Action]++; !c.JSON {
			printStep(steps[i])
		}
	}
	if c.JSON {
		return output.JSON(map[string][]agentfile.Step{"steps": steps})
	}
	format := "%d created, %d changed, %d removed, %d unchanged.\n"
	if c.DryRun {
		format = "Dry run: %d to create, %d to change, %d to remove, %d unchanged.\n"
	}
	fmt.Printf(format, counts[agentfile.Create], counts[agentfile.Change], counts[agentfile.Remove], counts[agentfile.Unchanged])
	return nil
}

func printStep(step agentfile.Step) {
	heading := strings.TrimSpace(fmt.Sprintf("%s %q %s", step.Action, step.Name, step.ID))
	switch step.Action {
	case agentfile.Unchanged:
		return
	case agentfile.Unlisted:
		heading += " (kept; --prune removes it)"
	}
	fmt.Println(heading)
	for _, difference := range step.Differences {
		from, to := excerpts(difference.From, difference.To)
		if step.Action == agentfile.Create {
			fmt.Printf("  %s: %s\n", difference.Key, to)
		} else {
			fmt.Printf("  %s: %s -> %s\n", difference.Key, from, to)
		}
	}
}

// excerpts quotes two texts. Of long ones it shows the part where they begin to differ.
func excerpts(from, to string) (string, string) {
	const width, lead = 60, 20
	a, b := []rune(from), []rune(to)
	same := 0
	for max(len(a), len(b)) > width && same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	quote := func(text []rune) string {
		start := max(same-lead, 0)
		end := min(start+width, len(text))
		return strings.Repeat("…", min(start, 1)) + strconv.Quote(string(text[start:end])) + strings.Repeat("…", min(len(text)-end, 1))
	}
	return quote(a), quote(b)
}
