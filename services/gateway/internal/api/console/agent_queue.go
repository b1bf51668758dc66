package console

import (
	"errors"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// shownWorkers is how many of a pool's workers a page names.
const shownWorkers = 50

// agentQueue is an agent's work, and who there is to do it.
type agentQueue struct {
	survey.Queue
	agent survey.Activity
	// pool is empty unless the agent runs on workers, and poolDown says that none of those is up.
	pool     string
	poolDown bool
	// workers are known only to those who may list them.
	workers     []pools.Worker
	seesWorkers bool
}

func (c *console) mountAgentQueue() {
	c.framed(agentRoute+"/queue", "", func(s *shell) (templ.Component, error) {
		s.follow()
		q := &agentQueue{}
		return agentQueuePage(s, q), q.load(c, s.visit, s.activity())
	})
	c.followedAgent("/queue", func(v *visit) func(survey.Activity) ([]fragment, error) {
		q := &agentQueue{}
		return func(agent survey.Activity) ([]fragment, error) {
			err := q.load(c, v, agent)
			return []fragment{fragmentOf("agent-queue", agentQueueView(q))}, err
		}
	})
	c.form(missionRoute+"/withdraw", c.withdrawQueued)
}

func (q *agentQueue) load(c *console, v *visit, agent survey.Activity) error {
	q.agent, q.pool, q.poolDown, q.workers = agent, agent.Settings.GetWorker(), false, nil
	if q.pool != "" {
		pool := pools.Pool{Org: agent.Log.Org, Name: q.pool}
		q.poolDown = !c.Workers.Up(pool, 0)
		if q.seesWorkers = c.Directory.MayListWorkers(v.ctx, v.caller) == nil; q.seesWorkers {
			q.workers = slices.DeleteFunc(c.Workers.Workers(pool.Org), func(worker pools.Worker) bool { return worker.Pool != pool })
		}
	}
	return c.Survey.ReadQueue(v.ctx, agent, &q.Queue)
}

// whyNot says what keeps a mission from running.
func (q *agentQueue) whyNot(place survey.Place) state {
	switch place.Hold {
	case survey.HoldPaused:
		return state{words: "The agent is paused"}
	case survey.HoldBudget:
		return state{"Its budget is spent", place.Until}
	case survey.HoldStartTime:
		return state{"Held for its start time,", place.Until}
	case survey.HoldEarlier:
		return state{words: "Behind an earlier turn of its conversation or run of its schedule"}
	case survey.HoldSuspended:
		if place.Wait != nil {
			return stateOf(*place.Wait)
		}
		return state{words: "Suspended"}
	}
	switch {
	case q.poolDown:
		return state{words: "No worker is up"}
	case place.Hold == survey.HoldScope && place.Message:
		return state{words: "Behind an earlier turn of its mission or its scope"}
	case place.Hold == survey.HoldScope:
		return state{words: "Its scope runs one turn at a time"}
	case place.Hold == survey.HoldBusy:
		return state{words: "The agent is busy"}
	}
	return state{words: "Starting"}
}

func withdrawQuestion(place survey.Place) string {
	if place.Withdrawable > 1 {
		return "Withdraw all " + grouped(place.Withdrawable) + " queued requests of “" + clip(placeTitle(place), 80) + "”? The mission is canceled, and the agent never sees them."
	}
	return "Withdraw “" + clip(placeTitle(place), 80) + "”? The mission is canceled, and the agent never sees what was queued."
}

func placeTitle(place survey.Place) string { return titleOf(api.Mission{Title: place.Title}) }

func (c *console) withdrawQueued(v *visit) (answer, error) {
	seen, _ := strconv.ParseUint(v.form.Get("seen"), 10, 64) // No mission is as seen at 0.
	err := c.Missions.WithdrawQueued(v.ctx, v.caller, v.agentID(), v.missionID(), seen)
	if errors.Is(err, missions.ErrMovedOn) { // Its row has moved too, and taken away the place for an error.
		return answer{Notice: "Not withdrawn: that mission has started or changed meanwhile. Open it to cancel it."}, nil
	}
	return answer{Notice: "Withdrawn."}, err
}
