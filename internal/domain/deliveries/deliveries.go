// Package deliveries is the log of the deliveries of webhooks and push notifications.
//
// Each delivery has one subject, and every append is guarded on that subject's head. The head is
// the delivery's whole state, and while it has a due time it is also the job of making the next
// attempt. So the count, the schedule and the queue cannot disagree, whoever writes them.
package deliveries

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// Key names one delivery. For reading, an empty field or a zero turn matches any.
type Key struct {
	Org, Agent, Mission string
	Turn                uint32
	// PushConfig is 0 for a webhook.
	PushConfig uint64
}

// KeyOf is the key of a delivery.
func KeyOf(delivery *webhooksv1.Delivery) Key {
	return Key{Org: delivery.GetOrgId(), Agent: delivery.GetAgentId(), Mission: delivery.GetMissionId(), Turn: delivery.GetTurn(), PushConfig: delivery.GetPushConfig()}
}

// Subject is houston.delivery.<org>.<agent>.<mission>.<turn>, and for a push notification ends in <turn>p<config>.
func (k Key) Subject() string {
	token := func(id string) string {
		if id == "" || id == "0" {
			return "*"
		}
		return id
	}
	last := strconv.FormatUint(uint64(k.Turn), 10)
	if k.PushConfig != 0 {
		last += "p" + strconv.FormatUint(k.PushConfig, 10)
	}
	return layout.DeliveryPrefix + token(k.Org) + "." + token(k.Agent) + "." + token(k.Mission) + "." + token(last)
}

// Entry is a record and its place in the log.
type Entry struct {
	Position uint64
	*webhooksv1.Record
}

// Readable is false for a damaged record, which tells only its delivery's last error.
func (e Entry) Readable() bool { return e.GetDelivery().GetMissionId() != "" }

// Decode never fails: a damaged record reads as a delivery that was given up.
func Decode(message stream.Message) Entry {
	record := &webhooksv1.Record{}
	if agentlog.Unmarshal(message.Data, record) != nil || KeyOf(record.GetDelivery()).Subject() != message.Subject {
		slog.Warn("a delivery's record is unreadable", "subject", message.Subject, "position", message.Position)
		cause := fmt.Sprintf("the delivery's record at position %d of the log is unreadable", message.Position)
		record = &webhooksv1.Record{Delivery: &webhooksv1.Delivery{LastError: cause}}
	}
	return Entry{Position: message.Position, Record: record}
}

// Head asks the leader for the last record that matches a key, or gives [stream.ErrNotFound].
func Head(ctx context.Context, log *store.Log, key Key) (Entry, error) {
	message, err := log.Deliveries.Last(ctx, key.Subject())
	if err != nil {
		return Entry{}, err
	}
	return Decode(message), nil
}

// Append stores a record if head is still the position of its delivery's last one, or 0 for a
// new delivery. Errors are [stream.Stream.Append]'s.
func Append(ctx context.Context, log *store.Log, head uint64, record *webhooksv1.Record) error {
	data, err := protojson.Marshal(record)
	if err != nil {
		return err
	}
	subject := KeyOf(record.GetDelivery()).Subject()
	_, err = log.Deliveries.Append(ctx, stream.Write{Subject: subject, Guard: subject, Head: head, OperationID: ids.New(ids.Long), Data: data})
	return err
}

// State asks the leader how one turn's delivery stands. Both results are empty until it has
// succeeded or was given up.
func State(ctx context.Context, log *store.Log, agent events.Agent, missionID string, turn uint32) (deliveredAt *api.Time, lastError string, err error) {
	head, err := Head(ctx, log, Key{Org: agent.Org, Agent: agent.ID, Mission: missionID, Turn: turn})
	if err != nil && !errors.Is(err, stream.ErrNotFound) {
		return nil, "", err
	}
	if at := head.GetDelivery().GetDeliveredAt(); at != nil {
		deliveredAt = &api.Time{Time: at.AsTime()}
	}
	return deliveredAt, head.GetDelivery().GetLastError(), nil
}
