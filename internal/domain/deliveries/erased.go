package deliveries

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// DropIfErased frees a delivery and its body if its mission was erased. An erasure frees the
// deliveries that it finds, but may come to them late, and a webhooker that had the ending in hand
// may open one afterwards.
func DropIfErased(ctx context.Context, log *store.Log, record *webhooksv1.Record) (dropped bool, err error) {
	if record.GetEnding() == 0 {
		return false, nil
	}
	key := KeyOf(record.GetDelivery())
	if erased, err := isErased(ctx, log.Agent(agentOf(record)), key.Mission, record.GetEnding()); !erased {
		return false, err
	}
	for _, chunk := range record.GetBody().GetChunks() {
		if err := log.Chunks.Erase(ctx, chunk.GetPosition()); err != nil {
			return false, err
		}
	}
	err = log.Deliveries.EraseAll(ctx, key.Subject(), stream.Everything)
	return err == nil, err
}

func agentOf(record *webhooksv1.Record) events.Agent {
	return events.Agent{Partition: int(record.GetPartition()), Org: record.GetDelivery().GetOrgId(), ID: record.GetDelivery().GetAgentId()}
}

func isErased(ctx context.Context, log agentlog.Log, missionID string, ending uint64) (bool, error) {
	mayHaveExpired := false
	named, err := log.AnyErasure(ctx, ending, func(erased *eventsv1.Erased) bool {
		mayHaveExpired = mayHaveExpired || erased.GetFloor() > ending
		return erased.GetRemoved() || erased.GetMissionId() == missionID
	})
	if err != nil || named || !mayHaveExpired {
		return named, err
	}
	if _, err = log.Message(ctx, ending); errors.Is(err, stream.ErrNotFound) {
		return true, nil
	}
	return false, err
}
