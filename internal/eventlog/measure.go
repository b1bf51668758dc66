package eventlog

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// measure counts one append.
func (s *Stream) measure(took time.Duration, err error) {
	switch {
	case err == nil:
		metrics.Appends.WithLabelValues(s.name).Observe(took.Seconds())
	case errors.Is(err, ErrConflict):
		metrics.AppendFailures.WithLabelValues("conflict").Inc()
	case errors.Is(err, ErrOutcomeUnknown):
		metrics.AppendFailures.WithLabelValues("unknown").Inc()
	default:
		metrics.AppendFailures.WithLabelValues("unavailable").Inc()
	}
}

// reportEnding counts and logs an event that was stored, if it is an ending. Of all who try to end
// a turn only one stores its ending, so each turn counts once, whichever service that is.
func reportEnding(ctx context.Context, agent events.Agent, event *eventsv1.Event) {
	if event.GetEnded() == nil {
		return
	}
	outcome, level := metrics.Outcome(event.GetEnded().GetStatus()), slog.LevelDebug
	if outcome == "failed" {
		level = slog.LevelInfo
	}
	metrics.TurnsEnded.WithLabelValues(outcome).Inc()
	// Not the cause of a failure, which may quote a user.
	slog.LogAttrs(ctx, level, "a turn ended", slog.String("mission", event.GetMissionId()),
		slog.Uint64("turn", uint64(event.GetTurn())), slog.String("agent", agent.ID), slog.String("outcome", outcome))
}

// Measure sets the gauges of the streams and their queues. One that NATS does not answer for is
// left out, and so is that of a queue that no service has joined yet.
func (l *Log) Measure(ctx context.Context) {
	l.measureStorage()
	metrics.StreamBytes.Reset()
	metrics.ReplicasBehind.Reset()
	metrics.TurnsWaiting.Reset()
	metrics.WebhookBacklog.Reset()
	metrics.ErasuresPending.Reset()
	l.Control.measureErasures(ctx)
	webhooks := func(stream *Stream) {
		if queue, err := stream.queueInfo(ctx, "webhookers"); err == nil {
			waiting, taken := stream.backlog(ctx, queue)
			metrics.WebhookBacklog.WithLabelValues("waiting").Add(float64(waiting))
			metrics.WebhookBacklog.WithLabelValues("taken").Add(float64(taken))
		}
	}
	for _, stream := range []*Stream{l.Control, l.Deliveries, l.blobs} {
		stream.measureStore(ctx)
	}
	webhooks(l.Deliveries)
	for partition := range l.Partitions() {
		stream := l.Partition(partition)
		stream.measureStore(ctx)
		webhooks(stream)
		stream.measureErasures(ctx)
		if queue, err := stream.queueInfo(ctx, "runners"); err == nil {
			waiting, _ := stream.backlog(ctx, queue)
			metrics.TurnsWaiting.WithLabelValues().Add(float64(waiting))
		}
	}
}

func (s *Stream) measureStore(ctx context.Context) {
	stream, err := s.js.Stream(ctx, s.name)
	if err != nil {
		return
	}
	info := stream.CachedInfo()
	metrics.StreamBytes.WithLabelValues(s.name).Set(float64(info.State.Bytes))
	metrics.ReplicasBehind.WithLabelValues(s.name).Set(float64(max(info.Config.Replicas-currentReplicas(info), 0)))
}

func (s *Stream) queueInfo(ctx context.Context, name string) (*jetstream.ConsumerInfo, error) {
	consumer, err := s.js.Consumer(ctx, s.name, name)
	if err != nil {
		return nil, err
	}
	return consumer.CachedInfo(), nil
}
