package erase

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// erasure is a stored event that erases. Each step of freeing it may be repeated, or run by several
// gateways at once.
type erasure struct {
	*Eraser
	*eventsv1.Erased
	agent    agentlog.Log
	position uint64
	time     time.Time
	// lazy leaves the bytes of what is freed to NATS.
	lazy bool
}

// isDelete is true of all erasures but those of retention.
func isDelete(erased *eventsv1.Erased) bool {
	return erased != nil && (erased.GetFloor() == 0 || erased.GetRemoved())
}

func (e erasure) freeOne(ctx context.Context, s *stream.Stream, position uint64) error {
	if e.lazy {
		return s.Delete(ctx, position)
	}
	return s.Erase(ctx, position)
}

func (e erasure) freeAll(ctx context.Context, s *stream.Stream, subject string, below uint64) error {
	if e.lazy {
		return s.Clear(ctx, subject, below)
	}
	return s.EraseAll(ctx, subject, below)
}

// erase returns once no file holds the text of a delete or a removal, or once a later delete has
// the rest as its job. Before it only waits, it calls rest.
func (e erasure) erase(ctx context.Context, rest func()) error {
	if err := e.eraseEvents(ctx); err != nil {
		return err
	} else if e.GetRemoved() {
		return e.eraseOwned(ctx, rest)
	}
	if err := e.index.Sync(ctx, e.agent.Agent); err != nil {
		return err
	} else if err := e.eraseUploadsOfDelete(ctx); err != nil {
		return err
	}
	left, err := e.sweep(ctx)
	if err == nil {
		err = e.eraseOwned(ctx, rest)
	}
	if err != nil {
		return err
	}
	return e.tidy(ctx, left)
}

// EraseEvents is the first step of a delete's job, and frees its mission's events. Message is the erasure.
func (e *Eraser) EraseEvents(ctx context.Context, message stream.Message) error {
	return e.erasureIn(message).eraseEvents(ctx)
}

// eraseEvents takes the commands first, so that no reader finds one without its ending.
func (e erasure) eraseEvents(ctx context.Context) error {
	if e.GetRemoved() {
		return e.eachLane(ctx, e.position, func(lane agentlog.Log, below uint64) error { return lane.EraseBelow(ctx, below) })
	}
	for _, span := range e.GetSpans() {
		lane := e.agent.In(span.GetLane())
		if lane.Lane != 0 {
			if _, err := lane.Seal(ctx, span.GetEnd()+1); err != nil {
				return err
			}
		}
		for message, err := range lane.Range(ctx, span.GetStart()-1, span.GetEnd()) {
			if err == nil && agentlog.Outline(message).Event.GetMissionId() == e.GetMissionId() {
				err = e.freeOne(ctx, lane.Stream, message.Position)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// eachLane has free free what lies below a position in the inbox, and then in each lane, which it seals first.
func (e erasure) eachLane(ctx context.Context, position uint64, free func(lane agentlog.Log, below uint64) error) error {
	if err := free(e.agent, position); err != nil {
		return err
	}
	lanes, err := e.agent.Lanes(ctx)
	for _, number := range lanes {
		lane, below := e.agent.In(number), position
		if err == nil {
			below, err = lane.Seal(ctx, position)
		}
		if err == nil {
			err = free(lane, below)
		}
	}
	return err
}

// eraseOwned erases what lies outside the log, and scrubs all that was erased. Its second round is
// for what a webhooker stored before it noticed.
func (e erasure) eraseOwned(ctx context.Context, rest func()) error {
	for range 2 {
		if e.GetRemoved() || ids.Valid(e.GetMissionId(), ids.Long) {
			if err := e.eraseOutsideLogs(ctx, e.agent.Agent, e.GetMissionId()); err != nil {
				return err
			}
		}
		rest()
		if err := scrub(ctx, e.agent.Stream, e.log.Deliveries, e.log.Chunks); err != nil {
			return err
		}
	}
	return nil
}

// eraseOutsideLogs erases the webhook records and blobs of a mission or, with none, of a removed
// agent or organization.
func (e *Eraser) eraseOutsideLogs(ctx context.Context, agent events.Agent, missionID string) error {
	sent := deliveries.Key{Org: agent.Org, Agent: agent.ID, Mission: missionID}
	if err := e.log.Deliveries.EraseAll(ctx, sent.Subject(), stream.Everything); err != nil {
		return err
	}
	return e.log.Chunks.EraseAll(ctx, blob.Subject(agent, cmp.Or(missionID, ">")), stream.Everything)
}

func scrub(ctx context.Context, streams ...*stream.Stream) error {
	var together errgroup.Group
	for _, s := range streams {
		together.Go(func() error { return s.Scrub(ctx) })
	}
	return together.Wait()
}
