package missions

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Notification encodes a push notification of how a turn left a mission, in a version of A2A.
type Notification func(version string, mission api.Mission) ([]byte, error)

// NotifyWith must be called before [Service.Attend].
func (s *Service) NotifyWith(encode Notification) { s.notification = encode }

// notify writes to the log of deliveries first, which any number of gateways may repeat, and then notes that it is done.
func (c chore) notify(ctx context.Context) (_ events.Record, err error) {
	if config := c.row.PushChores[0].Config; config != 0 {
		err = deliveries.MarkChange(ctx, c.log, c.agent, c.row.ID, config, c.Position)
	} else {
		err = c.openPushes(ctx)
	}
	// What the log has lost cannot be told, and must not hold up the mission's other chores.
	if err != nil && !errors.Is(err, refusal.ErrMissionNotFound) {
		return events.Record{}, err
	}
	return c.write(ctx, func(r *inbox.Round, _ index.Mission) error {
		done := handled(c.row.ID, 0)
		done.Note.GetHandled().Notified = c.Position
		return r.Note(done)
	})
}

// openPushes opens a delivery for each config that was set before the ending, and is not deleted.
func (c chore) openPushes(ctx context.Context) error {
	if slices.ContainsFunc(c.row.Turns, func(turn index.Turn) bool { return turn.End == c.Position && turn.Large() }) {
		if err := largeReads.Acquire(ctx, 1); err != nil {
			return err
		}
		defer largeReads.Release(1)
	}
	ending, err := c.read.At(ctx, c.agent, c.Position)
	if err != nil {
		return err
	}
	bodies := map[string]*eventsv1.Blob{}
	for _, push := range c.row.Pushes {
		if push.Since > c.Position {
			continue
		}
		set, err := c.read.Outline(ctx, c.agent, push.Position)
		if errors.Is(err, refusal.ErrMissionNotFound) {
			continue
		} else if err != nil {
			return err
		}
		config, first := events.PushConfigOf(set), deliveries.First(c.agent, ending, time.Now())
		version := config.GetVersion()
		first.Webhook, first.PushVersion, first.Delivery.PushConfig = config.GetWebhook(), version, push.Since
		first.Delivery.Id += "-" + strconv.FormatUint(push.Since, 10) // Two configs may name one receiver.
		err = deliveries.Open(ctx, c.log, first, func() (_ *eventsv1.Blob, err error) {
			if bodies[version] == nil {
				bodies[version], err = c.storeBody(ctx, version, ending.Event)
			}
			return bodies[version], err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c chore) storeBody(ctx context.Context, version string, ending *eventsv1.Event) (*eventsv1.Blob, error) {
	body, err := c.notification(version, view.Mission(c.agent.ID, ending))
	if err != nil {
		return nil, err
	}
	return c.log.Blobs.Put(ctx, c.agent, c.row.ID, body)
}
