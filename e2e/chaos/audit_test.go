//go:build chaos

package chaos

import (
	"context"
	"net/http"
	"slices"

	"github.com/houston/houston/internal/domain/deliveries"
	projection "github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// audit records what the healed cluster has of the agent. It waits for turns and deliveries to
// finish while settling lasts; what is unfinished then is for the checks to report.
func (c *client) audit(settling context.Context, log *store.Log) {
	ctx, agent := c.t.Context(), events.Agent{Partition: c.agent.partition, Org: c.agent.org, ID: c.agent.id}
	for len(c.list(ctx, "&status=running")) > 0 && settling.Err() == nil {
		pace.Pause(settling, retryWait)
	}
	turns := c.storedTurns(ctx, log, agent)
	for _, listed := range slices.Backward(c.list(ctx, "")) {
		m := &mission{Mission: listed, turns: turns[listed.ID]}
		delete(turns, listed.ID)
		if m.Status != api.Running {
			c.stream(ctx, m.ID, 0, func(f frame) bool {
				m.replay = append(m.replay, f)
				return true
			})
		}
		for i := range m.turns {
			for turn := &m.turns[i]; turn.webhook; {
				at, lastError, _ := deliveries.State(ctx, log, agent, m.ID, uint32(turn.number)) // A failure is tried again.
				if turn.delivered, turn.lastError = at != nil, lastError; at != nil || lastError != "" || !pace.Pause(settling, retryWait) {
					break
				}
			}
		}
		c.agent.missions = append(c.agent.missions, m)
	}
	for id, unlisted := range turns {
		c.agent.missions = append(c.agent.missions, &mission{Mission: api.Mission{ID: id}, turns: unlisted})
	}
}

// list reads every page of the agent's missions.
func (c *client) list(ctx context.Context, filter string) (missions []api.Mission) {
	for cursor, failures := "", 0; failures < 100; {
		var r request
		var page api.MissionList
		if c.exchange(ctx, &r, http.MethodGet, "?limit=200"+filter+cursor, "", &page); r.status != http.StatusOK {
			failures++
			pace.Pause(ctx, retryWait)
			continue
		}
		if missions, cursor = append(missions, page.Missions...), "&cursor="+page.NextCursor; page.NextCursor == "" {
			return missions
		}
	}
	c.t.Errorf("the healed cluster does not list the missions of agent %s", c.agent.id)
	return missions
}

// storedTurns reads the agent's whole log from NATS, with none of the rules that a gateway applies.
func (c *client) storedTurns(ctx context.Context, log *store.Log, agent events.Agent) map[string][]storedTurn {
	turns := map[string][]storedTurn{}
	last, err := log.Partition(agent.Partition).Last(ctx, agent.Guard())
	if err != nil {
		c.t.Errorf("read the log of agent %s: %v", agent.ID, err)
	}
	for record, err := range log.Agent(agent).Read(ctx, 0, last.Position) {
		if err != nil {
			c.t.Errorf("read the log of agent %s: %v", agent.ID, err)
			break
		}
		event := record.Event
		id := turnID{event.GetMissionId(), int(event.GetTurn())}
		if started := event.GetStarted(); started != nil {
			turns[id.mission] = append(turns[id.mission], storedTurn{turnID: id, input: started.GetInput(), webhook: started.GetMission().GetWebhook() != nil})
		}
		i := slices.IndexFunc(turns[id.mission], func(t storedTurn) bool { return t.turnID == id })
		if i < 0 {
			c.t.Errorf("the event at position %d of partition %d belongs to no turn", record.Position, agent.Partition)
			continue
		}
		switch turn := &turns[id.mission][i]; {
		case event.GetClaimed() != nil:
			turn.claims++
		case event.GetEnded() != nil:
			ended := projection.Mission(agent.ID, event)
			turn.endings, turn.result, turn.cause = append(turn.endings, ended.Status), ended.Result, ended.Error
		}
	}
	return turns
}
