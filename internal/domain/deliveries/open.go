package deliveries

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// First is the record that makes an ending's delivery due. It lacks only its webhook and its body.
func First(agent events.Agent, ending events.Record, now time.Time) *webhooksv1.Record {
	event := ending.Event
	delivery := &webhooksv1.Delivery{
		// Taken from the ending, it is the same even if a restore has the delivery opened again.
		Id:        event.GetOperationId(),
		OrgId:     agent.Org,
		AgentId:   agent.ID,
		MissionId: event.GetMissionId(),
		Turn:      event.GetTurn(),
		Event:     "mission." + string(view.Status(event)),
		DueAt:     timestamppb.New(now),
	}
	return &webhooksv1.Record{
		Time: delivery.GetDueAt(), Actor: event.GetActor(), Delivery: delivery, Traceparent: event.GetTraceparent(),
		Partition: uint32(agent.Partition), Ending: ending.Position,
	}
}

// Open stores a delivery's body and first record, unless that was done before. The body is stored
// as bytes, so that no later attempt depends on how its binary would encode the mission.
func Open(ctx context.Context, log *store.Log, first *webhooksv1.Record, storeBody func() (*eventsv1.Blob, error)) (err error) {
	if _, err := Head(ctx, log, KeyOf(first.GetDelivery())); !errors.Is(err, stream.ErrNotFound) {
		return err
	}
	if first.Body, err = storeBody(); err != nil {
		return err
	}
	if err := Append(ctx, log, 0, first); !errors.Is(err, stream.ErrConflict) {
		return err
	}
	return nil
}
