package deliveries

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Attempted is the record that follows head once an attempt has ended. The schedule is the wait
// after each failure but the last.
func Attempted(head *webhooksv1.Record, attempt *webhooksv1.Attempt, schedule []time.Duration, now time.Time) *webhooksv1.Record {
	next := proto.CloneOf(head)
	next.Time, next.Attempt = timestamppb.New(now), attempt
	delivery := next.GetDelivery()
	delivery.Attempts++
	delivery.DueAt = nil
	if attempt.GetError() == "" {
		delivery.DeliveredAt = next.GetTime()
		return next
	}
	if int(next.GetFailures()) < len(schedule) {
		delivery.DueAt = timestamppb.New(now.Add(schedule[next.GetFailures()]))
	} else {
		delivery.LastError = attempt.GetError()
	}
	next.Failures++
	return next
}

// Resent is the record that makes a delivery due now, or nil if it is due already. A finished
// delivery gets the whole schedule again; one that waits only has its next attempt brought forward.
func Resent(head *webhooksv1.Record, actor *eventsv1.Actor, now time.Time) *webhooksv1.Record {
	due := head.GetDelivery().GetDueAt()
	if due != nil && !due.AsTime().After(now) {
		return nil
	}
	next := proto.CloneOf(head)
	next.Time, next.Actor, next.Attempt = timestamppb.New(now), actor, nil
	next.Delivery.DueAt, next.Delivery.LastError = next.GetTime(), ""
	if due == nil {
		next.Failures = 0
	}
	return next
}
