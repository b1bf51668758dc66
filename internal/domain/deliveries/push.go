package deliveries

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// The versions of A2A.
const (
	A2A03 = "0.3"
	A2A10 = "1.0"
)

// PushSecret is what a receiver of push notifications knows them by. It is stored as a webhook's secret.
type PushSecret struct {
	Token       string   `json:"token,omitempty"`
	Schemes     []string `json:"schemes,omitempty"`
	Credentials string   `json:"credentials,omitempty"`
}

// Encode gives the text to seal.
func (s PushSecret) Encode() string {
	text, _ := json.Marshal(s) // Texts always encode.
	return string(text)
}

// DecodePushSecret reads what [PushSecret.Encode] gave, which its seal vouches for.
func DecodePushSecret(text string) (s PushSecret) {
	_ = json.Unmarshal([]byte(text), &s)
	return s
}

// Header is what a version of A2A puts on a notification.
func (s PushSecret) Header(version string) http.Header {
	header := http.Header{}
	if version == A2A10 {
		header.Set("Content-Type", "application/a2a+json")
	}
	if s.Token != "" {
		header.Set("X-A2A-Notification-Token", s.Token)
	}
	if s.Token != "" && version == A2A10 { // 1.0 names no header for it, and its SDKs differ.
		header.Set("A2A-Notification-Token", s.Token)
	}
	if s.Credentials != "" && len(s.Schemes) > 0 {
		header.Set("Authorization", s.Schemes[0]+" "+s.Credentials)
	}
	return header
}

// MarkChange notes that the event at a position replaced or deleted a push config, unless a later one is noted.
// Every attempt that begins afterwards heeds that, whenever its delivery was opened.
func MarkChange(ctx context.Context, log *store.Log, agent events.Agent, missionID string, config, position uint64) error {
	mark := &webhooksv1.Record{
		Time: timestamppb.Now(), Partition: uint32(agent.Partition), Ending: position,
		Delivery: &webhooksv1.Delivery{OrgId: agent.Org, AgentId: agent.ID, MissionId: missionID, PushConfig: config},
	}
	for {
		head, err := Head(ctx, log, KeyOf(mark.GetDelivery()))
		if (err != nil && !errors.Is(err, stream.ErrNotFound)) || head.GetEnding() >= position {
			return err
		}
		if err := Append(ctx, log, head.Position, mark); !errors.Is(err, stream.ErrConflict) {
			return err
		}
	}
}

// ErrConfigDeleted says that a push notification has nowhere left to go.
var ErrConfigDeleted = errors.New("the push config is deleted")

// Destination is where a delivery's next attempt goes: for a push notification, where its config points now.
func Destination(ctx context.Context, log *store.Log, record *webhooksv1.Record) (*eventsv1.Webhook, error) {
	key := KeyOf(record.GetDelivery())
	if key.Turn = 0; key.PushConfig == 0 {
		return record.GetWebhook(), nil
	}
	mark, err := Head(ctx, log, key)
	switch {
	case errors.Is(err, stream.ErrNotFound):
		return record.GetWebhook(), nil
	case err != nil:
		return nil, err
	case !mark.Readable():
		return nil, ErrConfigDeleted
	}
	change, err := log.Agent(agentOf(record)).Message(ctx, mark.GetEnding())
	if errors.Is(err, stream.ErrNotFound) {
		return nil, ErrConfigDeleted
	} else if err != nil {
		return nil, err
	}
	if webhook := events.PushConfigOf(agentlog.Outline(change).Event).GetWebhook(); webhook != nil {
		return webhook, nil
	}
	return nil, ErrConfigDeleted
}
