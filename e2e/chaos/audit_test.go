//go:build chaos

package chaos

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// audit records what the healed cluster has of the agent. It waits for turns and deliveries to
// finish while settling lasts; what is unfinished then is for the checks to report.
func (c *client) audit(settling context.Context, log *store.Log) {
	ctx, agent := c.t.Context(), events.Agent{Partition: c.agent.partition, Org: c.agent.org, ID: c.agent.id}
	for len(c.list(ctx, "&status=waiting"))+len(c.list(ctx, "&status=queued"))+len(c.list(ctx, "&status=running")) > 0 && settling.Err() == nil {
		pace.Pause(settling, retryWait)
	}
	c.agent.log = c.storedLog(ctx, log, agent)
	for c.world.remote.owedCancel(c.agent.log) && settling.Err() == nil {
		pace.Pause(settling, retryWait)
	}
	turns := read(c.agent.log).turnsByMission()
	for _, listed := range slices.Backward(c.list(ctx, "")) {
		m := &mission{Mission: listed, turns: turns[listed.ID]}
		delete(turns, listed.ID)
		if !m.Status.Active() {
			m.replay = c.replay(ctx, m.Mission)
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

// replay reads a mission's whole stream over one connection. A busy gateway may refuse or break that, so it tries again.
func (c *client) replay(ctx context.Context, m api.Mission) (frames []frame) {
	for range 100 {
		frames = nil
		c.stream(ctx, m.ID, 0, func(f frame) bool {
			frames = append(frames, f)
			return true
		})
		if last := len(frames) - 1; last >= 0 && frames[last].Mission != nil && frames[last].Mission.Turn >= m.Turn {
			break
		}
		pace.Pause(ctx, retryWait)
	}
	return frames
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

// storedLog reads the agent's inbox and all its lanes from NATS, with none of the rules that a gateway applies.
func (c *client) storedLog(ctx context.Context, log *store.Log, agent events.Agent) (all []logged) {
	partition, subjects := log.Partition(agent.Partition), events.Agent{Partition: agent.Partition, Org: "*", ID: agent.ID}.Guard()
	last, err := partition.Last(ctx, subjects)
	if errors.Is(err, stream.ErrNotFound) {
		return nil // No one gave it work.
	} else if err != nil {
		c.t.Errorf("read the log of agent %s: %v", agent.ID, err)
	}
	for message, err := range partition.Range(ctx, subjects, 0, last.Position) {
		var record events.Record
		if err == nil {
			record, err = agentlog.Decode(ctx, log.Agent(agent).Blobs, message)
		}
		if err != nil {
			c.t.Errorf("read the log of agent %s: %v", agent.ID, err)
			break
		}
		_, lane, _, _ := events.ParseLaneSubject(message.Subject)
		for _, part := range events.Parts(record.Event) {
			all = append(all, loggedOf(events.Record{Position: record.Position, Event: part}, lane, c.began))
		}
	}
	return all
}
