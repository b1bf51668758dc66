package ops

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/houston/houston/internal/ops/metrics"
)

// Handler serves the probes, metrics and profiles of a process that is to run the named services.
func Handler(services ...string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		for _, name := range services {
			if err := readiness(r.Context(), name); err != nil {
				http.Error(w, fmt.Sprintf("%s: %v", name, err), http.StatusServiceUnavailable)
				return
			}
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	mux.Handle("GET /metrics", scrape(services))
	// pprof's cmdline is left out, since --nats may hold a password.
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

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
