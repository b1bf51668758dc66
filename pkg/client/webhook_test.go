package client_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/houston/houston/pkg/client"
)

const (
	webhookBody     = `{"event":"mission.completed","mission":{"id":"m","turn":2,"createdAt":"2026-07-12T09:31:07.480Z"}}`
	webhookStandard = "whsec_c2VjcmV0IG9mIHRoZSB2ZXJpZmllcidzIHRlc3Q="
)

// signedWebhook signs without the product's code.
func signedWebhook(t *testing.T, secret string, at time.Time) http.Header {
	t.Helper()
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(webhookBody))
	header := http.Header{"X-Houston-Signature": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}
	if secret != webhookStandard {
		return header
	}
	reference, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	signature, err := reference.Sign("delivery", at, []byte(webhookBody))
	if err != nil {
		t.Fatal(err)
	}
	header.Set("webhook-id", "delivery")
	header.Set("webhook-timestamp", strconv.FormatInt(at.Unix(), 10))
	header.Set("webhook-signature", signature)
	return header
}

func TestVerifyWebhookAcceptsWhatOthersSigned(t *testing.T) {
	t.Parallel()
	for _, secret := range []string{" as typed ", "whsec_not base64!", webhookStandard} {
		event, err := client.VerifyWebhook(secret, signedWebhook(t, secret, time.Now()), []byte(webhookBody))
		if err != nil || event.Event != "mission.completed" || event.Mission.Turn != 2 || event.Mission.CreatedAt.Year() != 2026 {
			t.Errorf("secret %q: got %+v, %v", secret, event, err)
		}
	}
}

func TestVerifyWebhookRefuses(t *testing.T) {
	t.Parallel()
	now := time.Now()
	stripped := signedWebhook(t, webhookStandard, now.Add(-time.Hour))
	stripped.Del("webhook-signature")
	redated := signedWebhook(t, webhookStandard, now.Add(-time.Hour))
	redated.Set("webhook-timestamp", strconv.FormatInt(now.Unix(), 10))
	for name, c := range map[string]struct {
		secret, body string
		header       http.Header
	}{
		"another secret":         {"other", webhookBody, signedWebhook(t, "secret", now)},
		"a changed body":         {"secret", webhookBody + "\n", signedWebhook(t, "secret", now)},
		"no signature":           {"secret", webhookBody, http.Header{}},
		"a replay":               {webhookStandard, webhookBody, signedWebhook(t, webhookStandard, now.Add(-time.Hour))},
		"a date in the future":   {webhookStandard, webhookBody, signedWebhook(t, webhookStandard, now.Add(time.Hour))},
		"a replay with no date":  {webhookStandard, webhookBody, stripped},
		"a replay with new date": {webhookStandard, webhookBody, redated},
	} {
		if event, err := client.VerifyWebhook(c.secret, c.header, []byte(c.body)); !errors.Is(err, client.ErrWebhookSignature) || event.Event != "" {
			t.Errorf("%s: got %+v, %v", name, event, err)
		}
	}
	if _, err := client.VerifyWebhook("", signedWebhook(t, "", now), []byte(webhookBody)); err == nil {
		t.Error("an unset secret verified a signature that anyone can make")
	}
}
