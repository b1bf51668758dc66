package erase

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// erasure is a stored event that erases. Each step of freeing it may be repeated, or run by several
// gateways at once.
type erasure struct {
	*Eraser
	*eventsv1.Erased
	agent    events.Agent
	position uint64
	// lazy leaves the bytes of what is freed to NATS.
	lazy bool
}

// isDelete is true of all erasures but those of retention.
func isDelete(erased *eventsv1.Erased) bool {
	return erased != nil && (erased.GetFloor() == 0 || erased.GetRemoved())
}

func (e erasure) stream() *eventlog.Stream { return e.log.Partition(e.agent.Partition) }

func (e erasure) freeOne(ctx context.Context, stream *eventlog.Stream, position uint64) error {
	if e.lazy {
		return stream.Delete(ctx, position)
	}
	return stream.Erase(ctx, position)
}

func (e erasure) freeAll(ctx context.Context, stream *eventlog.Stream, subject string, below uint64) error {
	if e.lazy {
		return stream.Clear(ctx, subject, below)
	}
	return stream.EraseAll(ctx, subject, below)
}

// erase returns once no file holds the text of a delete or a removal, or once a later delete has
// the rest as its job. Before it only waits, it calls rest.
func (e erasure) erase(ctx context.Context, rest func()) error {
	if err := e.eraseEvents(ctx); err != nil {
		return err
	} else if e.GetRemoved() {
		return e.eraseOwned(ctx, rest)
	}
	if err := e.index.Sync(ctx, e.agent); err != nil {
		return err
	}
	latest, err := e.isLatest(ctx)
	spared := false
	if latest && err == nil {
		spared, err = e.sweep(ctx)
	}
	if err == nil {
		err = e.eraseOwned(ctx, rest)
	}
	if !latest || err != nil {
		return err
	}
	return e.tidy(ctx, spared)
}

func (e erasure) eraseEvents(ctx context.Context) error {
	if e.GetRemoved() {
		return e.stream().EraseAll(ctx, e.agent.Guard(), e.position)
	}
	for _, span := range e.GetSpans() {
		err := e.freeEach(ctx, span.GetStart()-1, span.GetEnd(), func(message eventlog.Message) bool {
			return eventlog.Outline(message).Event.GetMissionId() == e.GetMissionId()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eraseOwned erases what lies outside the log, and scrubs all that was erased. Its second round is
// for what a webhooker stored before it noticed.
func (e erasure) eraseOwned(ctx context.Context, rest func()) error {
	for range 2 {
		if e.GetRemoved() || ids.Valid(e.GetMissionId(), ids.Long) {
			if err := e.eraseOutsideLogs(ctx, e.agent, e.GetMissionId()); err != nil {
				return err
			}
		}
		rest()
		if err := scrub(ctx, e.stream(), e.log.Deliveries, e.log.Blobs()); err != nil {
			return err
		}
	}
	return nil
}

// eraseOutsideLogs erases the webhook records and blobs of a mission or, with none, of a removed
// agent or organization.
func (e *Eraser) eraseOutsideLogs(ctx context.Context, agent events.Agent, missionID string) error {
	sent := deliveries.Key{Org: agent.Org, Agent: agent.ID, Mission: missionID}
	if err := e.log.Deliveries.EraseAll(ctx, sent.Subject(), eventlog.Everything); err != nil {
		return err
	}
	return e.log.Blobs().EraseAll(ctx, eventlog.BlobSubject(agent, cmp.Or(missionID, "*")), eventlog.Everything)
}

func scrub(ctx context.Context, streams ...*eventlog.Stream) error {
	var together errgroup.Group
	for _, stream := range streams {
		together.Go(func() error { return stream.Scrub(ctx) })
	}
	return together.Wait()
}

// freeEach frees events oldest first, so that no reader finds a command without its ending.
func (e erasure) freeEach(ctx context.Context, after, upTo uint64, doomed func(eventlog.Message) bool) error {
	for message, err := range e.stream().Range(ctx, e.agent.Guard(), after, upTo) {
		if err == nil && doomed(message) {
			err = e.freeOne(ctx, e.stream(), message.Position)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
