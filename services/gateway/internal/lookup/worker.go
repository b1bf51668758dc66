package lookup

import (
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// WithWorkers returns a reader that also shows which missions wait for a worker.
func (r Reader) WithWorkers(roster *pools.Roster) *Reader {
	r.roster = roster
	return &r
}

// WorkerWait is what a mission waits for if nothing else holds it, and its pool has no worker up. Otherwise
// it is the mission's own wait. A running leg keeps its settings; with nil for them, the agent's count.
func (r *Reader) WorkerWait(agent events.Agent, mission api.Mission, settings *eventsv1.Settings) *api.Wait {
	if r.roster == nil || !mission.Status.Active() || mission.Waiting != nil || !mission.StartAt.IsZero() {
		return mission.Waiting
	}
	if settings == nil {
		settings = r.directory.Settings(agent)
	}
	if pool := settings.GetWorker(); pool != "" && r.roster.Down(pools.Pool{Org: agent.Org, Name: pool}) && !r.heldByPause(agent, mission.ID) {
		return &api.Wait{Kind: api.WaitWorker, Name: pool}
	}
	return nil
}

// heldByPause is false of a mission whose turn runs, since a pause stops none.
func (r *Reader) heldByPause(agent events.Agent, missionID string) (held bool) {
	_ = r.index.View(agent, func(x index.Snapshot) { // Without the index, the pool's being down is all that is known.
		if held = x.Paused(); held {
			row, _ := x.Mission(missionID)
			held = !row.Runs()
		}
	})
	return held
}
