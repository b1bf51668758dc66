package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// pick is a selected mission as the list showed it.
type pick struct {
	agentID, missionID, status string
	turn                       uint32
}

const pickFormat = "%s %s %s %d"

func pickOf(m survey.Summary) pick { return pick{m.AgentSlug, m.ID, statusOf(m), uint32(m.Turn)} }

func (p pick) String() string {
	return fmt.Sprintf(pickFormat, p.agentID, p.missionID, p.status, p.turn)
}

// act is something to do to each mission of a selection that has one of some statuses. Done again, it succeeds and does nothing.
type act struct {
	name, done string
	statuses   []string
	// question is asked first, if there is one. The script puts the number of missions for its #.
	question string
	managers bool
	do       func(*console, *visit, pick) error
}

var acts = []act{
	{name: "retry", done: "Retried", statuses: []string{"failed"}, do: (*console).retryPick},
	{name: "cancel", done: "Canceled", statuses: []string{"queued", "running", waiting}, do: (*console).cancelPick, question: "Cancel #? What runs is stopped, and what waits is withdrawn."},
	{
		name: "delete", done: "Deleted", statuses: []string{"queued", waiting, "completed", "failed", "canceled"}, do: (*console).deletePick, managers: true,
		question: "Delete #, with all that was said and written there? This cannot be undone.",
	},
}

// actsFor names those that the list offers for a mission.
func actsFor(status string, agent directory.Agent) string {
	var names []string
	for _, a := range acts {
		if slices.Contains(a.statuses, status) && (agent.Manager || !a.managers) {
			names = append(names, a.name)
		}
	}
	return strings.Join(names, " ")
}

func (c *console) retryPick(v *visit, p pick) error {
	request := missions.Request{MissionID: p.missionID, FailedTurn: p.turn, IdempotencyKey: v.fingerprint(p.missionID)}
	request.Retry, request.WhenBusy = true, api.Queue
	_, err := c.Missions.Start(v.ctx, v.caller, p.agentID, request)
	return err
}

func (c *console) cancelPick(v *visit, p pick) error {
	_, err := c.Missions.CancelWaiting(v.ctx, v.caller, p.agentID, p.missionID)
	if errors.Is(err, refusal.ErrMissionFinished) {
		if mission, _ := c.Missions.Get(v.ctx, v.caller, p.agentID, p.missionID); mission.Status == api.Canceled {
			return nil
		}
	}
	return err
}

func (c *console) deletePick(v *visit, p pick) error {
	err := c.Missions.DeleteAsSeen(v.ctx, v.caller, p.agentID, p.missionID, p.turn, p.status == string(api.Queued))
	if !errors.Is(err, refusal.ErrMissionNotFound) {
		return err
	}
	return nil
}

// miss is a mission to which an act could not be done.
type miss struct{ title, link, why string }

func (c *console) actOnSelection(v *visit) (answer, error) {
	at := slices.IndexFunc(acts, func(a act) bool { return a.name == v.form.Get("act") })
	if at < 0 {
		return answer{}, refusal.Invalid("choose Retry, Cancel or Delete")
	}
	picks, err := picksOf(v.form["mission"], acts[at])
	if err != nil {
		return answer{}, err
	}
	var misses []miss
	for _, p := range picks {
		if err = acts[at].do(c, v, p); err != nil && refusal.Of(err).Status >= 500 {
			return answer{}, err // The selection stays, and is sent again under the same key.
		} else if err != nil {
			mission, _ := c.Missions.Get(v.ctx, v.caller, p.agentID, p.missionID) // One that is gone has no title.
			link := v.org() + escapePath("/agents/"+p.agentID+"/missions/"+p.missionID)
			misses = append(misses, miss{clip(titleOf(mission), 160), link, wordsFor(refusal.Of(err))})
		}
		budget.Release(v.ctx)
	}
	if len(misses) == len(picks) && !slices.ContainsFunc(misses, func(m miss) bool { return m.why != misses[0].why }) {
		return answer{}, err
	}
	notice := acts[at].done + " " + counted(len(picks), "mission") + "."
	if len(misses) > 0 {
		notice = fmt.Sprintf("%s %d of %s.", acts[at].done, len(picks)-len(misses), counted(len(picks), "mission"))
	}
	return answer{Notice: notice, Fragments: []fragment{fragmentOf("outcome", outcomeView(misses))}}, nil
}

// picksOf gives those that an act is for: the oldest first, as a queue would take them, but what runs last,
// so that its end starts none of the others.
func picksOf(values []string, a act) (picks []pick, err error) {
	if len(values) > pageLength {
		return nil, refusal.Invalid("select at most %d missions", pageLength)
	}
	for _, value := range slices.Backward(values) {
		var p pick
		if _, err := fmt.Sscanf(value, pickFormat, &p.agentID, &p.missionID, &p.status, &p.turn); err != nil {
			return nil, refusal.Invalid("this page is out of date: load it again")
		} else if slices.Contains(a.statuses, p.status) {
			picks = append(picks, p)
		}
	}
	if len(picks) == 0 {
		return nil, refusal.Invalid("select a mission that is %s", strings.Join(a.statuses, " or "))
	}
	runs := map[string]int{string(api.Running): 1}
	slices.SortStableFunc(picks, func(a, b pick) int { return cmp.Compare(runs[a.status], runs[b.status]) })
	return picks, nil
}
