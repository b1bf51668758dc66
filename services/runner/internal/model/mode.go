package model

import (
	"context"
	"fmt"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// What each mode tells the model. auto says nothing: left alone, a model decides whether to plan.
const (
	briefPlan = "[Plan mode. Look into the request with read-only tools; any other tool will be refused. " +
		"Change nothing, and end with the plan that you propose.]"
	briefCarryOut = "[Plan mode is over, and all tools work. Carry out your plan, unless the user's message says otherwise.]"
	briefPlanOver = "[Plan mode is over, and all tools work.]"
	briefExecute  = "[Act directly, without presenting a plan first.]"
)

// modeState is the mode in force, which depends on the turn before.
type modeState struct {
	planning bool
	// brief is what the model must be told of it.
	brief string

	missionID string
	// waitingFor is the kind of interaction on which the last turn ended, if any.
	waitingFor string
}

func (m *modeState) begin(missionID, asked string) {
	wasPlanning, sameMission := m.planning, m.missionID == missionID
	// Answering a planner's question must not set it to work on a plan that nobody has seen.
	interrupted := wasPlanning && sameMission && (m.waitingFor == api.InteractionQuestion || m.waitingFor == api.InteractionApproval)
	m.missionID, m.planning = missionID, asked == "plan" || (interrupted && asked != "execute")
	switch {
	case m.planning:
		m.brief = briefPlan
	case m.waitingFor == api.InteractionPlan:
		m.brief = briefCarryOut
	case wasPlanning:
		m.brief = briefPlanOver
	case asked == "execute":
		m.brief = briefExecute
	default:
		m.brief = ""
	}
}

// brief stores what the model must know beside the input, unless that is nothing new.
func (l *loop) brief(ctx context.Context) error {
	t, output := l.transcript, outputBrief(l.request.OutputSchema)
	// A turn that has waited goes on with the agent's schema as it is by then.
	if t.briefed && output == t.toldOutput {
		return nil
	}
	workspace, err := l.kit.Briefing(ctx)
	if err != nil {
		return fmt.Errorf("read the agent's notes and skills: %w", err)
	}
	if workspace == t.told {
		workspace = ""
	}
	if output = t.outputNews(output); workspace == "" && t.mode.brief == "" && output == "" {
		return nil
	}
	return l.record(&eventsv1.Event{Body: &eventsv1.Event_Briefing{Briefing: &eventsv1.Briefing{Mode: t.mode.brief, Workspace: workspace, Output: output}}})
}
