package e2e

import (
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

func TestMCPFollowsAQueuedMission(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, queueCLIProgram)
	agent := server.CreateAgent("Keeper", "--program", "keep", "--when-busy", "queue")
	c, ahead := mcpConnect(t, server.Client, "2025-11-25"), server.Start(agent, "hang")
	withdrawn, kept := c.mission("start_mission", mcpStart(agent)), c.mission("start_mission", mcpStart(agent))
	if polled := c.mission("get_mission", mcpID(kept)); kept.Status != api.Queued || polled.Status != api.Queued {
		t.Errorf("started %+v, and polled %+v", kept, polled)
	}
	for _, mission := range []api.Mission{withdrawn, ahead} {
		if got := c.mission("cancel_mission", mcpID(mission)); got.Status != api.Canceled {
			t.Errorf("a cancel gave %+v", got)
		}
	}
	server.Finish(kept)
	if got := c.mission("get_mission", mcpID(kept)); got.Status != api.Completed || got.Result != "hello" {
		t.Errorf("once the agent had room, got %+v", got)
	}
}
