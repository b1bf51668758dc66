package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// checkSync asks monitoring ports which servers sync every write. NATS tells that to no client
// outside its system account, and that account cannot hold streams.
func checkSync(ctx context.Context, monitors []string, replicas int) (synced, warnings []string) {
	const risk = "a power cut can lose acknowledged missions"
	var checked []string
	for _, monitor := range monitors {
		var about struct {
			Name      string               `json:"server_name"`
			JetStream server.JetStreamVarz `json:"jetstream"`
		}
		body, err := probe(ctx, strings.TrimSuffix(strings.TrimRight(monitor, "/ "), "/varz")+"/varz")
		switch {
		case err != nil:
			warnings = append(warnings, fmt.Sprintf("--nats-monitor: %v.", err))
		case json.Unmarshal(body, &about) != nil || about.JetStream.Config == nil:
			warnings = append(warnings, "--nats-monitor: one of the URLs is not the monitoring port of a server with JetStream.")
		case slices.Contains(checked, about.Name):
		case about.JetStream.Config.SyncAlways:
			checked, synced = append(checked, about.Name), append(synced, about.Name)
		default:
			checked = append(checked, about.Name)
			warnings = append(warnings, fmt.Sprintf("NATS server %s lacks `sync_interval: always`, so %s.", about.Name, risk))
		}
	}
	if len(checked) < max(replicas, len(monitors)) {
		warnings = append(warnings, "could not check that every NATS server has `sync_interval: always`, without which "+risk+
			". Name each server's monitoring port with --nats-monitor.")
	}
	return synced, warnings
}
