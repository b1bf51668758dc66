package runner

import (
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/jobs/fair"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// demandOf says whose a command is, and what a runner must offer to run it.
func (r *runner) demandOf(job jobs.Job) (fair.Demand, bool) {
	agent, _, _ := events.ParseSubject(job.Subject)
	command, err := agentlog.Decode(r.Work, r.Log.Blobs, job.Message)
	if err != nil {
		return fair.Demand{}, false // It is delivered again after a lease.
	}
	// Any runner can fail a command that has no settings to read, and so it needs nothing.
	settings := command.Event.GetStarted().GetSettings()
	need, _ := proto.Marshal(&eventsv1.Started{Guest: command.Event.GetStarted().GetGuest(), Settings: &eventsv1.Settings{
		Program: settings.GetProgram(), Provider: settings.GetProvider(), McpServers: settings.GetMcpServers(), Tools: settings.GetTools(),
	}})
	return fair.Demand{Org: agent.Org, Need: need}, true
}

func (r *runner) serves(demand fair.Demand) bool {
	needed := &eventsv1.Started{}
	if proto.Unmarshal(demand.Need, needed) != nil || proto.Size(needed.GetSettings()) == 0 {
		return true
	}
	_, lacking := r.catalog.runtimeFor(needed)
	return lacking == nil
}
