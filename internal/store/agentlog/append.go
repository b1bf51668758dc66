package agentlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Append stamps events and stores them, one after the other, if head is still the head of the lane.
// Any other writes, to the same partition, are stored with them or not at all. It returns the first
// event's position, and its errors are those of [stream.Stream.Append].
func (l Log) Append(ctx context.Context, head uint64, batch []*eventsv1.Event, with ...stream.Write) (uint64, error) {
	return l.append(ctx, head, batch, with, false)
}

// append, if it insists, sends a write of unknown outcome again until it knows or ctx ends.
func (l Log) append(ctx context.Context, head uint64, batch []*eventsv1.Event, with []stream.Write, insist bool) (first uint64, err error) {
	var spills []*eventsv1.Blob
	defer func() {
		if err != nil && !errors.Is(err, stream.ErrOutcomeUnknown) {
			for _, spilled := range spills {
				l.Blobs.Drop(ctx, spilled)
			}
		}
	}()
	writes := slices.Clip(with)
	for i, event := range batch {
		event.OperationId, event.Time = "", timestamppb.Now()
		data, spilled, err := l.encode(ctx, event)
		event.OperationId = operationID(event) // Only a header stores it.
		if spilled != nil {
			spills = append(spills, spilled)
		}
		if err == nil && !isUrgent(event) {
			err = l.Room.ForRunningWork(len(data))
		}
		if err != nil {
			return 0, err
		}
		writes = append(writes, stream.Write{
			Subject:     l.Subject(events.KindOf(event).Class),
			Guard:       l.Guard(),
			Head:        head,
			Continues:   i > 0,
			OperationID: event.GetOperationId(),
			Header:      headersOf(event),
			Data:        data,
		})
	}
	last, err := l.Stream.Append(ctx, writes...)
	for insist && errors.Is(err, stream.ErrOutcomeUnknown) && ctx.Err() == nil {
		writes[0].Resent = true
		last, err = l.Stream.Append(ctx, writes...)
	}
	if !insist && l.Lane == 0 && l.mayBeErased(err, batch[0]) {
		err = fmt.Errorf("%w: what followed its head was erased", stream.ErrOutcomeUnknown)
	}
	if err != nil {
		return 0, err
	}
	for _, event := range batch {
		l.reportEnding(ctx, event)
	}
	return last - uint64(len(batch)-1), nil
}

// mayBeErased reports whether the event that a write lost to comes after a gap, where that write may have been.
// To decide it again would run a mission twice, and bring it back.
func (l Log) mayBeErased(failure error, written *eventsv1.Event) bool {
	conflict, doubtful := errors.AsType[*stream.DoubtfulConflict](failure)
	return doubtful && conflict.Guard == l.Guard() && Outline(conflict.Follower).Event.GetNumber() > written.GetNumber()
}

// operationID is short for progress, which is only ever told from the few writes that tried to follow the same head.
func operationID(event *eventsv1.Event) string {
	if events.KindOf(event).Class == events.ClassProgress {
		return ids.New(ids.Short)
	}
	return ids.New(ids.Long)
}

// isUrgent is also true of the ending of a turn that failed or was canceled.
func isUrgent(event *eventsv1.Event) bool {
	return events.KindOf(event).Urgent || (event.GetEnded() != nil && event.GetEnded().GetStatus() != eventsv1.Status_STATUS_COMPLETED && !events.Suspends(event))
}

// reportEnding counts and logs an event that was stored, if it is an ending. Of all who try to end
// a turn only one stores its ending, so each turn counts once, whichever service that is.
func (l Log) reportEnding(ctx context.Context, event *eventsv1.Event) {
	if event.GetEnded() == nil || events.Suspends(event) {
		return
	}
	outcome, level := metrics.Outcome(event.GetEnded().GetStatus()), slog.LevelDebug
	if outcome == "failed" {
		level = slog.LevelInfo
	}
	metrics.TurnsEnded.WithLabelValues(outcome).Inc()
	// Not the cause of a failure, which may quote a user.
	slog.LogAttrs(ctx, level, "a turn ended", slog.String("mission", event.GetMissionId()),
		slog.Uint64("turn", uint64(event.GetTurn())), slog.String("agent", l.ID), slog.String("outcome", outcome))
}
