package missions

import (
	"context"
	"slices"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// maxAnswered is through how many answered questions and approvals a mission's mode is traced back.
const maxAnswered = 100

// keepPlanning puts a message in plan mode if it would otherwise set a plan going that nobody has agreed to.
func (st *start) keepPlanning(ctx context.Context, row index.Mission) error {
	plans, err := st.plans(ctx, row)
	if plans {
		st.turn.asked.Mode = "plan"
	}
	return err
}

// plans reports whether the mission waits with a plan, or may come to by what it runs or has queued.
func (st *start) plans(ctx context.Context, row index.Mission) (bool, error) {
	if asked := row.Asked(); len(asked) > 0 {
		last, err := st.read.Outline(ctx, st.agent.Log, asked[len(asked)-1].Position)
		if mode := last.GetQueued().GetMode(); err != nil || mode != "auto" {
			return mode == "plan", err
		}
	}
	if slices.ContainsFunc(st.turn.pending, isPlan) {
		return true, nil
	}
	answered := 0
	for i, turn := range slices.Backward(row.Turns) {
		if !turn.Ran() || (i > 0 && row.Turns[i-1].Number == turn.Number) {
			continue // Only a turn's first command has its mode.
		}
		command, err := st.read.Outline(ctx, st.agent.Log, turn.Start)
		if mode := command.GetStarted().GetMode(); err != nil || mode != "auto" || i == 0 {
			return mode == "plan", err
		}
		// A planner goes on planning after an answer in auto.
		before, err := st.read.At(ctx, st.agent.Log, row.Turns[i-1].End)
		pending := before.Event.GetEnded().GetPending()
		if answered++; err != nil || len(pending) == 0 || slices.ContainsFunc(pending, isPlan) || answered == maxAnswered {
			return false, err
		}
	}
	return false, nil
}

func isPlan(step *eventsv1.Interaction) bool { return step.GetKind() == api.InteractionPlan }
