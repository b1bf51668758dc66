package events

import (
	"cmp"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// PushConfigOf is the push config that an event sets or deletes, or nil.
func PushConfigOf(event *eventsv1.Event) *eventsv1.PushConfig {
	return cmp.Or(event.GetPushSet(), event.GetStarted().GetPush(), event.GetQueued().GetPush())
}
