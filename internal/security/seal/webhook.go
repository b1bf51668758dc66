package seal

import (
	"github.com/houston/houston/pkg/events/eventsv1"
)

// urlOwner differs from the owner of the signing secret, so that neither can be passed off as the other.
func urlOwner(missionID string) string { return missionID + " url" }

// Webhook seals a mission's webhook. The secret may be empty.
func (r *Ring) Webhook(url, secret, missionID string) *eventsv1.Webhook {
	webhook := &eventsv1.Webhook{SealedUrl: r.seal(url, urlOwner(missionID))}
	if secret != "" {
		webhook.SealedSecret = r.seal(secret, missionID)
	}
	return webhook
}

// Carried is a stored webhook as it may be stored again: format 1 left the URL in the clear.
func (r *Ring) Carried(webhook *eventsv1.Webhook, missionID string) *eventsv1.Webhook {
	if webhook.GetUrl() == "" {
		return webhook
	}
	return &eventsv1.Webhook{SealedUrl: r.seal(webhook.GetUrl(), urlOwner(missionID)), SealedSecret: webhook.GetSealedSecret()}
}

// Reveal opens a webhook. Both texts are empty if there is none.
func (r *Ring) Reveal(webhook *eventsv1.Webhook, missionID string) (url, secret string, err error) {
	if url = webhook.GetUrl(); len(webhook.GetSealedUrl()) > 0 {
		url, err = r.open(webhook.GetSealedUrl(), urlOwner(missionID))
	}
	if err == nil && len(webhook.GetSealedSecret()) > 0 {
		secret, err = r.open(webhook.GetSealedSecret(), missionID)
	}
	return url, secret, err
}
