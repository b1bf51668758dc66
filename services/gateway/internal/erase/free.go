package erase

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/houston/houston/internal/deliveries"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/ids"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// erasure is a stored event that erases. Each step of freeing it may be repeated, or run by several
// gateways at once. Events go first, so that a webhooker can tell that it came too late.
type erasure struct {
	*Eraser
	*eventsv1.Erased
	agent    events.Agent
	position uint64
}

func (e erasure) stream() *eventlog.Stream { return e.log.Partition(e.agent.Partition) }

func (e erasure) free(ctx context.Context) error {
	if e.GetRemoved() {
		if err := e.stream().Clear(ctx, e.agent.Guard(), e.position); err != nil {
			return err
		}
		return e.freeOwned(ctx, e.agent)
	}
	if err := e.index.Sync(ctx, e.agent); err != nil {
		return err
	}
	if ids.Valid(e.GetMissionId(), ids.Long) {
		return e.freeMission(ctx)
	} else if e.GetFloor() == 0 {
		return nil
	}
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
	return e.freeOrphans(ctx, e.log.Blobs(), eventlog.BlobSubject(e.agent, "*"), e.GetLastBlob())
}

// freeOwned frees all that a removed agent, or organization, has outside the agent logs.
func (e *Eraser) freeOwned(ctx context.Context, agent events.Agent) error {
	if err := e.log.Deliveries.Clear(ctx, deliveries.Key{Org: agent.Org, Agent: agent.ID}.Subject(), eventlog.Everything); err != nil {
		return err
	}
	return e.log.Blobs().Clear(ctx, eventlog.BlobSubject(agent, "*"), eventlog.Everything)
}

func (e erasure) freeMission(ctx context.Context) error {
	for _, span := range e.GetSpans() {
		err := e.freeEach(ctx, span.GetStart()-1, span.GetEnd(), func(message eventlog.Message) bool {
			return eventlog.Outline(message).Event.GetMissionId() == e.GetMissionId()
		})
		if err != nil {
			return err
		}
	}
	sent := deliveries.Key{Org: e.agent.Org, Agent: e.agent.ID, Mission: e.GetMissionId()}
	if err := e.log.Deliveries.Purge(ctx, sent.Subject(), eventlog.Everything); err != nil {
		return err
	}
	return e.log.Blobs().Purge(ctx, eventlog.BlobSubject(e.agent, e.GetMissionId()), eventlog.Everything)
}

// freeEach deletes events oldest first, so that no reader finds a command without its ending.
func (e erasure) freeEach(ctx context.Context, after, upTo uint64, doomed func(eventlog.Message) bool) error {
	for message, err := range e.stream().Range(ctx, e.agent.Guard(), after, upTo) {
		if err == nil && doomed(message) {
			err = e.stream().Delete(ctx, message.Position)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// freeBelowFloor spares the early turns of missions that went on later.
func (e erasure) freeBelowFloor(ctx context.Context) error {
	floor := e.GetFloor()
	kept := []index.Turn{{Start: floor, End: floor}}
	err := e.view(e.agent, e.position, func(x index.Snapshot) {
		for mission := range x.Below(floor) {
			kept = append(kept, slices.DeleteFunc(mission.Turns, func(turn index.Turn) bool { return turn.Start >= floor })...)
		}
	})
	if err != nil {
		return err
	}
	slices.SortFunc(kept, func(a, b index.Turn) int { return cmp.Compare(a.Start, b.Start) })
	if err := e.stream().Clear(ctx, e.agent.Guard(), kept[0].Start); err != nil {
		return err
	}
	for i, next := range kept[1:] {
		if after := kept[i].End; after != 0 {
			if err := e.freeEach(ctx, after, next.Start-1, func(eventlog.Message) bool { return true }); err != nil {
				return err
			}
		}
	}
	return nil
}

// freeCounts spares the last count, which is the organization's total and the next one's guard.
func (e erasure) freeCounts(ctx context.Context) error {
	subject := eventlog.CountSubject(e.agent.Partition, e.agent.Org)
	last, err := e.stream().Last(ctx, subject)
	if err != nil {
		return unlessMissing(err)
	}
	return e.stream().Clear(ctx, subject, min(last.Position, e.GetFloor()))
}

// freeOrphans purges the subjects that name a mission which the agent no longer has, or never got.
// It stops at a position from before the erasure, since a later mission may not be indexed yet.
func (e erasure) freeOrphans(ctx context.Context, stream *eventlog.Stream, filter string, upTo uint64) error {
	subjects, err := stream.Subjects(ctx, filter)
	if err != nil {
		return err
	}
	prefix, _, _ := strings.Cut(filter, "*")
	err = e.view(e.agent, e.position, func(x index.Snapshot) {
		subjects = slices.DeleteFunc(subjects, func(subject string) bool {
			mission, _, _ := strings.Cut(strings.TrimPrefix(subject, prefix), ".")
			return !ids.Valid(mission, ids.Long) || x.Has(mission)
		})
	})
	for _, subject := range subjects {
		if err == nil {
			err = stream.Purge(ctx, subject, upTo+1)
		}
	}
	return err
}
