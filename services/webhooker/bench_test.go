package webhooker

import (
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/houston/houston/internal/testkit/natstest"
)

// BenchmarkHealthyAmongBad times a webhook from the end of its turn to its arrival, while 5,000
// deliveries wait for retries on the default schedule and 200 hang on one endpoint. All three
// endpoints share an organization and a server. Missions end 100 ms apart, so -benchtime=600x
// spans rounds of retries and of timeouts.
func BenchmarkHealthyAmongBad(b *testing.B) {
	const failing, hanging = 5000, 200
	r := newRig(b, natstest.Start(b, 1), "")
	var failed, hung atomic.Int64
	arrived := make(chan time.Time, 1)
	url := serve(b, func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		switch request.URL.Path {
		case "/failing":
			failed.Add(1)
			w.WriteHeader(http.StatusInternalServerError)
		case "/hanging":
			hung.Add(1)
			<-request.Context().Done()
		default:
			arrived <- time.Now()
		}
	})
	r.start()
	bad := r.mission(url+"/failing", "secret")
	for range failing {
		bad.complete("done")
	}
	bad.await(failing, attempted)
	bad = r.mission(url+"/hanging", "secret")
	for range hanging {
		bad.complete("done")
	}

	healthy, pace := r.mission(url+"/healthy", "secret"), time.Tick(100*time.Millisecond)
	failedBefore := failed.Load()
	var delays []time.Duration
	for b.Loop() {
		<-pace
		ended := healthy.complete("done").Event.GetTime().AsTime()
		delays = append(delays, receive(b, arrived).Sub(ended))
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	for unit, index := range map[string]int{"p50-ms": len(delays) / 2, "p99-ms": len(delays) * 99 / 100, "max-ms": len(delays) - 1} {
		b.ReportMetric(delays[index].Seconds()*1000, unit)
	}
	b.ReportMetric(float64(failed.Load()-failedBefore), "retries")
	b.ReportMetric(float64(hung.Load()), "hung")
}
