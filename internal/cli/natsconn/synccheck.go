package natsconn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/cli/endpoint"
	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/ops/pace"
)

// SyncFlags are for the commands that make streams on an outside NATS.
type SyncFlags struct {
	Monitors      []string `name:"nats-monitor" env:"HOUSTON_NATS_MONITOR" placeholder:"URLS" help:"Every NATS server's monitoring port, to show that each syncs every write."`
	AllowUnsynced bool     `env:"HOUSTON_ALLOW_UNSYNCED" help:"Go on without that proof, though a power cut may then lose acknowledged missions."`
}

// RequireSync returns a sentence for the operator, unless it refuses.
func (f SyncFlags) RequireSync(ctx context.Context, conn *nats.Conn) (string, error) {
	if f.AllowUnsynced {
		return "Not checked, as asked: whether NATS syncs every write.", nil
	}
	synced, err := checkSync(ctx, conn, f.Monitors)
	for errors.Is(err, errStarting) && pace.Pause(ctx, 250*time.Millisecond) {
		synced, err = checkSync(context.WithoutCancel(ctx), conn, f.Monitors)
	}
	if err != nil {
		return "", fmt.Errorf("cannot establish that NATS syncs each write before it acknowledges it, so a power cut could lose missions: %w. "+
			"To show it, set `sync_interval: always` in each server's `jetstream` block, and name each one's monitoring port with --nats-monitor. "+
			"To waive it, pass --allow-unsynced", err)
	}
	return "These NATS servers sync every write: " + output.Inert(strings.Join(synced, ", ")) + ".", nil
}

var errStarting = errors.New("a server is down or still starting")

type varz struct {
	ID        string               `json:"server_id"`
	Name      string               `json:"server_name"`
	JetStream server.JetStreamVarz `json:"jetstream"`
}

// checkSync asks monitoring ports, since NATS tells this to no client outside its system account,
// and that account cannot hold streams. Any server of the cluster may be given a replica.
func checkSync(ctx context.Context, conn *nats.Conn, monitors []string) (synced []string, err error) {
	seen, clusterSize := map[string]string{}, 1
	for _, monitor := range monitors {
		if monitor = strings.TrimSpace(monitor); monitor == "" {
			continue
		}
		var about varz
		body, err := endpoint.Probe(ctx, strings.TrimSuffix(strings.TrimRight(monitor, "/"), "/varz")+"/varz")
		switch {
		case err != nil && body == nil:
			return nil, fmt.Errorf("%w: %w", errStarting, err)
		case err != nil:
			return nil, err
		case json.Unmarshal(body, &about) != nil || about.ID == "":
			return nil, errors.New("one of the URLs is not the monitoring port of a NATS server")
		case about.JetStream.Config == nil:
			seen[about.ID] = "" // It stores nothing.
			continue
		case !about.JetStream.Config.SyncAlways:
			return nil, fmt.Errorf("server %s lacks `sync_interval: always`", about.Name)
		case about.JetStream.Meta != nil:
			clusterSize = max(clusterSize, about.JetStream.Meta.Size)
		}
		seen[about.ID] = about.Name
	}
	synced = slices.DeleteFunc(slices.Sorted(maps.Values(seen)), func(name string) bool { return name == "" })
	if _, named := seen[conn.ConnectedServerId()]; !named {
		return nil, fmt.Errorf("no monitoring port of server %s was named", conn.ConnectedServerName())
	}
	switch {
	case len(synced) >= clusterSize:
		return synced, nil
	case len(synced) < len(seen):
		return nil, fmt.Errorf("%w, or has no JetStream", errStarting)
	}
	return nil, fmt.Errorf("the cluster has %d servers that store, and --nats-monitor names %d", clusterSize, len(synced))
}
