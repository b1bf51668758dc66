package deliveries

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/pkg/events"
)

// DropIfErased frees a delivery and its body if the turn's ending is gone. An erasure frees the
// deliveries that it finds, but a webhooker that had the ending in hand may open one afterwards.
func DropIfErased(ctx context.Context, log *eventlog.Log, record *webhooksv1.Record) (dropped bool, err error) {
	if record.GetEnding() == 0 {
		return false, nil
	}
	key := KeyOf(record.GetDelivery())
	agent := events.Agent{Partition: int(record.GetPartition()), Org: key.Org, ID: key.Agent}
	// Only a later event proves it: a deposed leader may lack the ending too.
	next, err := log.Partition(agent.Partition).Next(ctx, agent.Guard(), record.GetEnding()-1)
	if errors.Is(err, eventlog.ErrNotFound) {
		return false, nil
	} else if err != nil || next.Position == record.GetEnding() {
		return false, err
	}
	for _, chunk := range record.GetBody().GetChunks() {
		if err := log.Blobs().Delete(ctx, chunk.GetPosition()); err != nil {
			return false, err
		}
	}
	err = log.Deliveries.Purge(ctx, key.Subject(), eventlog.Everything)
	return err == nil, err
}
