package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
)

// BenchmarkRevocation times from sending a revocation to one gateway until a stream ends on another.
func BenchmarkRevocation(b *testing.B) {
	for name, replicas := range map[string]int{"replicas=1": 1, "replicas=3": 3} {
		b.Run(name, func(b *testing.B) {
			deployment := harness.Deploy(b, replicas, "")
			first, second := deployment.Gateway(), deployment.Gateway()
			account, mission := withToken(first.Client, first.AccountToken), first.Start(first.Echo(), "go")
			var longest time.Duration
			for b.Loop() {
				b.StopTimer()
				key := harness.Decode[printed](account.Do(http.MethodPost, "/v1/keys", `{"name": "brief"}`), http.StatusCreated)
				stream := withToken(second.Client, key.Key).Events(mission, 0)
				b.StartTimer()
				sent := time.Now()
				account.Do(http.MethodDelete, "/v1/keys/"+key.ID, "")
				stream.Rest()
				longest = max(longest, time.Since(sent))
			}
			b.ReportMetric(longest.Seconds()*1000, "max-ms")
		})
	}
}

// BenchmarkTrustLapse times from the loss of NATS until a gateway ends a stream.
func BenchmarkTrustLapse(b *testing.B) {
	deployment := harness.Deploy(b, 1, "")
	gateway := deployment.Gateway()
	mission := gateway.Start(gateway.Echo(), "go")
	var longest time.Duration
	for b.Loop() {
		b.StopTimer()
		stream := gateway.Events(mission, 0)
		deployment.NATS.Stop(0)
		b.StartTimer()
		lost := time.Now()
		stream.Rest()
		longest = max(longest, time.Since(lost))
		b.StopTimer()
		harness.Decode[printed](gateway.Do(http.MethodGet, "/agents", ""), http.StatusServiceUnavailable)
		deployment.NATS.Restart(0)
		harness.Eventually(b, "the gateway is back", func() bool { return gateway.Do(http.MethodGet, harness.Path(mission), "").Status == http.StatusOK })
		b.StartTimer()
	}
	b.ReportMetric(longest.Seconds()*1000, "max-ms")
}
