package client

import (
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/internal/security/sign"
	"github.com/houston/houston/pkg/api"
)

// webhookTolerance is that of the Standard Webhooks libraries.
const webhookTolerance = 5 * time.Minute

// ErrWebhookSignature says that a request is not a delivery signed with the secret.
var ErrWebhookSignature = errors.New("the webhook is not validly signed")

// WebhookEvent is the body of a delivery.
type WebhookEvent struct {
	// Event is mission.completed, mission.failed or mission.canceled.
	Event string `json:"event"`
	// Mission is the mission as the turn left it. Its ID and Turn identify the delivery, which
	// may arrive more than once.
	Mission api.Mission `json:"mission"`
}

// VerifyWebhook checks a delivery against the mission's secret, and decodes it. The body must be
// the bytes as they arrived. With a secret that is whsec_ and base64, it also requires the Standard
// Webhooks signature, made within five minutes of now, which stops later replays.
func VerifyWebhook(secret string, header http.Header, body []byte) (WebhookEvent, error) {
	var event WebhookEvent
	if secret == "" {
		return event, errors.New("a webhook cannot be verified with an empty secret")
	}
	seconds, _ := strconv.ParseInt(header.Get(sign.HeaderStandardTimestamp), 10, 64) // If absent, it is too old.
	signedAt := time.Unix(seconds, 0)
	signer := sign.New(secret, header.Get(sign.HeaderStandardID), signedAt)
	_, _ = signer.Write(body)
	want := signer.Headers()
	for _, name := range []string{sign.HeaderSignature, sign.HeaderStandardSignature} {
		matches := func(signature string) bool { return hmac.Equal([]byte(signature), []byte(want.Get(name))) }
		switch got := strings.Fields(header.Get(name)); {
		case want.Get(name) == "":
		case len(got) == 0:
			return event, fmt.Errorf("%w: it has no %s header, as when the mission was started without this secret", ErrWebhookSignature, name)
		case !slices.ContainsFunc(got, matches):
			return event, fmt.Errorf("%w: %s does not match; check the secret, and pass the body as it arrived", ErrWebhookSignature, name)
		case name == sign.HeaderStandardSignature && time.Since(signedAt).Abs() > webhookTolerance:
			return event, fmt.Errorf("%w: it was not signed within %s of now; it is a replay, or a clock is wrong", ErrWebhookSignature, webhookTolerance)
		}
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return WebhookEvent{}, fmt.Errorf("decode the webhook: %w", err)
	}
	return event, nil
}
