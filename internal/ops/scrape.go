package ops

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/houston/houston/internal/ops/metrics"
)

// measureTimeout lets a scrape succeed while NATS is down: Prometheus waits 10 s by default.
const measureTimeout = 3 * time.Second

// scrape serves the metrics, after measuring those that nothing else keeps current.
func scrape(services []string) http.Handler {
	metrics.Build.WithLabelValues(Version()).Set(1)
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// One at a time, so that none sees another's half-set gauges.
	var scraping sync.Mutex
	return promhttp.HandlerFor(prometheus.Gatherers{process, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		scraping.Lock()
		defer scraping.Unlock()
		measure(services)
		return metrics.Registry.Gather()
	})}, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

func measure(services []string) {
	ctx, cancel := context.WithTimeout(context.Background(), measureTimeout)
	defer cancel()
	var measuring sync.WaitGroup
	defer measuring.Wait()
	for _, name := range services {
		measuring.Go(func() {
			ready := 0.0
			if readiness(ctx, name) == nil {
				ready = 1
			}
			metrics.Ready.WithLabelValues(name).Set(ready)
		})
		if service := find(name); service != nil && service.Measure != nil {
			measuring.Go(func() { service.Measure(ctx) })
		}
	}
}
