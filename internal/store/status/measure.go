package status

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/stream"
)

// Measure sets the gauges of the streams and their queues. One that NATS does not answer for is
// left out, and so is that of a queue that no service has joined yet.
func Measure(ctx context.Context, l *store.Log) {
	l.Damage.Measure()
	for _, gauge := range []*prometheus.GaugeVec{
		metrics.StorageRoom, metrics.StorageLimit, metrics.StreamBytes, metrics.ReplicasBehind, metrics.TurnsWaiting, metrics.WebhookBacklog, metrics.ErasuresPending,
	} {
		gauge.Reset()
	}
	if room := l.Room.Measured(); room != nil {
		metrics.StorageRoom.WithLabelValues().Set(float64(room.ForNewWork()))
		metrics.StorageLimit.WithLabelValues().Set(float64(room.Limit))
	}
	for _, s := range l.All() {
		if found, err := s.JS.Stream(ctx, s.Name); err == nil {
			info := found.CachedInfo()
			metrics.StreamBytes.WithLabelValues(s.Name).Set(float64(info.State.Bytes))
			metrics.ReplicasBehind.WithLabelValues(s.Name).Set(float64(max(info.Config.Replicas-stream.CurrentReplicas(info), 0)))
		}
		for _, queue := range jobs.Of(s.Name) {
			measureQueue(ctx, s, queue)
		}
	}
}

func measureQueue(ctx context.Context, s *stream.Stream, name string) {
	queue, err := jobs.Info(ctx, s, name)
	if err != nil {
		return
	}
	switch name {
	case jobs.Runners:
		waiting, _ := jobs.Backlog(ctx, s, queue)
		metrics.TurnsWaiting.WithLabelValues().Add(float64(waiting))
	case jobs.Webhookers:
		waiting, taken := jobs.Backlog(ctx, s, queue)
		metrics.WebhookBacklog.WithLabelValues("waiting").Add(float64(waiting))
		metrics.WebhookBacklog.WithLabelValues("taken").Add(float64(taken))
	case jobs.Erasers:
		metrics.ErasuresPending.WithLabelValues().Add(float64(queue.NumPending) + float64(queue.NumAckPending))
	}
}
