package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

var errDeletePending = fmt.Errorf("%w: a delete of the agent's is not finished", stream.ErrUnavailable)

// survivors reads from the index what must not be freed. A lazy job refuses while the index may
// lack a mission whose delete is pending, since what is freed lazily can no longer be overwritten.
func (e erasure) survivors(ctx context.Context, read func(index.Snapshot)) error {
	if err := e.view(e.agent.Agent, e.position, read); err != nil || !e.lazy {
		return err
	}
	deletes, err := jobs.Info(ctx, e.agent.Stream, jobs.Erasers)
	if err != nil {
		return err
	}
	pending, err := e.agent.AnyErasure(ctx, deletes.AckFloor.Stream, isDelete)
	if pending {
		return errDeletePending
	}
	return err
}

// freeExpired frees what retention erased. Events go first, so that a webhooker can tell that it
// came too late.
func (e erasure) freeExpired(ctx context.Context) error {
	if err := e.freeBelowFloor(ctx); err != nil {
		return err
	}
	if err := e.freeCounts(ctx); err != nil {
		return err
	}
	sent := deliveries.Key{Org: e.agent.Org, Agent: e.agent.ID}.Subject()
	if err := e.freeOrphans(ctx, e.log.Deliveries, sent, e.GetLastDelivery()); err != nil {
		return err
	}
	return e.freeOrphans(ctx, e.log.Chunks, blob.Subject(e.agent.Agent, "*"), e.GetLastBlob())
}

// freeBelowFloor spares the early events of missions that went on later.
func (e erasure) freeBelowFloor(ctx context.Context) error {
	kept := map[uint32][]*eventsv1.Span{}
	err := e.survivors(ctx, func(x index.Snapshot) {
		for mission := range x.Below(e.GetFloor()) {
			for _, span := range spansOf(mission) {
				kept[span.GetLane()] = append(kept[span.GetLane()], span)
			}
		}
	})
	if err != nil {
		return err
	}
	return e.eachLane(ctx, e.GetFloor(), func(lane agentlog.Log, below uint64) error {
		spans := kept[lane.Lane]
		slices.SortFunc(spans, func(a, b *eventsv1.Span) int { return cmp.Compare(a.GetStart(), b.GetStart()) })
		if len(spans) == 0 || spans[0].GetStart() >= below {
			return lane.ClearBelow(ctx, below)
		} else if err := lane.ClearBelow(ctx, spans[0].GetStart()); err != nil {
			return err
		}
		stored, err := lane.Stream.Positions(ctx, lane.Guard(), below)
		for _, position := range stored {
			for len(spans) > 0 && spans[0].GetEnd() < position {
				spans = spans[1:]
			}
			if err == nil && (len(spans) == 0 || position < spans[0].GetStart()) {
				err = lane.Stream.Delete(ctx, position)
			}
		}
		return err
	})
}

// freeCounts spares the last count, which is the organization's total and the next one's guard.
func (e erasure) freeCounts(ctx context.Context) error {
	subject := layout.CountSubject(e.agent.Partition, e.agent.Org)
	last, err := e.agent.Stream.Last(ctx, subject)
	if err != nil {
		return unlessMissing(err)
	}
	return e.agent.Stream.Clear(ctx, subject, min(last.Position, e.GetFloor()))
}

// freeOrphans purges the subjects that name a mission or a scope which the agent no longer has, or never got.
// It stops at a position from before the erasure, since a later mission may not be indexed yet.
func (e erasure) freeOrphans(ctx context.Context, s *stream.Stream, filter string, upTo uint64) error {
	subjects, err := s.Subjects(ctx, filter)
	if err == nil && s == e.log.Chunks && len(subjects) > 0 {
		subjects, err = e.withoutArrivals(ctx, subjects)
	}
	if err != nil {
		return err
	}
	prefix, _, _ := strings.Cut(filter, "*")
	err = e.survivors(ctx, func(x index.Snapshot) {
		running := x.Inbox()
		subjects = slices.DeleteFunc(subjects, func(subject string) bool {
			owner, _, _ := strings.Cut(strings.TrimPrefix(subject, prefix), ".")
			if scope, isScope := strings.CutPrefix(owner, blob.ScopePrefix); isScope {
				return hasFiles(x, running, scope)
			}
			return !ids.Valid(owner, ids.Long) || x.Has(owner)
		})
	})
	for _, subject := range subjects {
		if err == nil {
			err = s.Purge(ctx, subject, upTo+1)
		}
	}
	return err
}
