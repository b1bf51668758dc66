package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
)

// rollCall is how long after the last answer no more are expected.
const rollCall = 500 * time.Millisecond

// Instance is a service that has announced itself.
type Instance struct {
	Service string `json:"service"`
	// ID is a runner's own, which its claims have, and else the one that NATS tools show.
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
}

// Instances asks who is running, by service and then oldest first.
func Instances(ctx context.Context, conn *nats.Conn) ([]Instance, error) {
	answers, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := conn.PublishRequest(micro.APIPrefix+"."+micro.StatsVerb.String(), answers.Subject, nil); err != nil {
		return nil, err
	}
	instances := []Instance{}
	for ctx.Err() == nil {
		answer, err := answers.NextMsg(rollCall)
		if errors.Is(err, nats.ErrTimeout) || errors.Is(err, nats.ErrNoResponders) {
			break
		} else if err != nil {
			return nil, err
		}
		var stats micro.Stats
		_ = json.Unmarshal(answer.Data, &stats) // Other programs' services answer too.
		if name := strings.TrimPrefix(stats.Name, "houston-"); name != stats.Name && slices.Contains([]string{Gateway, Runner, Webhooker}, name) {
			instances = append(instances, Instance{
				Service: name, ID: cmp.Or(stats.Metadata["runner"], stats.ID), Host: stats.Metadata["host"], Version: stats.Version, Started: stats.Started,
			})
		}
	}
	slices.SortFunc(instances, func(a, b Instance) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), a.Started.Compare(b.Started))
	})
	return instances, ctx.Err()
}
