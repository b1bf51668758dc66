package deliveries

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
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

// StopPushes marks a push config as deleted. No attempt that begins afterwards sends to it, whenever its delivery was opened.
func StopPushes(ctx context.Context, log *store.Log, agent events.Agent, missionID string, config uint64) error {
	mark := &webhooksv1.Delivery{OrgId: agent.Org, AgentId: agent.ID, MissionId: missionID, PushConfig: config}
	return appendFirst(ctx, log, &webhooksv1.Record{Time: timestamppb.Now(), Delivery: mark})
}

// Stopped reports whether a delivery is a push notification whose config is deleted.
func Stopped(ctx context.Context, log *store.Log, delivery *webhooksv1.Delivery) (bool, error) {
	mark := KeyOf(delivery)
	if mark.Turn = 0; mark.PushConfig == 0 {
		return false, nil
	}
	_, err := Head(ctx, log, mark)
	if errors.Is(err, stream.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
