package seal

import (
	"bytes"
	"strings"
	"testing"
)

func TestOnlyTheSameRingAndMissionOpenAWebhook(t *testing.T) {
	ring := NewRing()
	webhook := ring.Webhook("https://example.com/hunter2", "hunter3", "mission")
	if url, secret, err := ring.Renewed().Reveal(webhook, "mission"); url != "https://example.com/hunter2" || secret != "hunter3" || strings.Contains(webhook.String(), "hunter") {
		t.Errorf("got %q, %q, %v from %v", url, secret, err, webhook)
	}
	if _, _, err := ring.Reveal(webhook, "another"); err == nil {
		t.Error("opened for another mission")
	}
	if _, _, err := ring.Reveal(ring.Renewed().Webhook("https://example.com", "", "mission"), "mission"); err == nil {
		t.Error("the ring from before a rotation opens what was sealed after it")
	}
	webhook.SealedUrl = webhook.GetSealedSecret()
	if url, _, err := ring.Reveal(webhook, "mission"); err == nil {
		t.Errorf("the secret passed for the URL %q", url)
	}
}

func TestOnlyTheSameKeyUnwrapsARing(t *testing.T) {
	key, _ := ParseKey(strings.Repeat("ab", 32))
	other, _ := ParseKey(strings.Repeat("cd", 32) + ", " + strings.Repeat("AB", 32) + "\r\n")
	ring := NewRing()
	wrapped := key.Wrap(ring.Renewed())
	if got, err := other.With(key.Check()).Unwrap(wrapped); err != nil || !bytes.Equal(got.HashKey("a"), ring.HashKey("a")) {
		t.Errorf("the hash key did not outlast a rotation: %v", err)
	}
	if _, err := other.Unwrap(wrapped); err == nil || key.With(other.Check()) != nil {
		t.Error("another key is not told apart")
	}
	if _, err := ParseKey("abcd"); err == nil {
		t.Error("accepted a short key")
	}
}
