package webhooker

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestWhichURLsShareABound(t *testing.T) {
	t.Parallel()
	base := receiverGroups("https://h.example/hook")
	for url, want := range map[string][3]bool{ // The same host, server and path.
		"https://H.example/hook?n=1":  {true, true, true},
		"https://h.example/other":     {true, true, false},
		"https://h.example:8443/hook": {true, false, true},
		"https://other.example/hook":  {false, false, true},
	} {
		groups := receiverGroups(url)
		if got := [3]bool{groups[0].Pool == base[0].Pool, groups[0].Name == base[0].Name, groups[1].Name == base[1].Name}; got != want {
			t.Errorf("%s: got %v, want %v", url, got, want)
		}
	}
}

// BenchmarkBesideABacklog times an organization's webhook from the end of its turn to its arrival,
// while another has 2,100 that hang, on 16 servers at as many loopback addresses.
func BenchmarkBesideABacklog(b *testing.B) {
	const backlog, servers = 2100, 16
	r := newRig(b, natstest.Start(b, 1), "")
	hung, arrived := make(chan struct{}, 10*backlog), make(chan time.Time, 1)
	var filling sync.WaitGroup
	for server := range servers {
		url := serveAt(b, fmt.Sprintf("127.0.0.%d:0", server+2), func(_ http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(io.Discard, request.Body)
			hung <- struct{}{}
			<-request.Context().Done()
		})
		filling.Go(func() {
			for m := r.mission(url, ""); m.turn <= backlog/servers; {
				m.complete("done")
			}
		})
	}
	filling.Wait()
	r.org = ids.New(ids.Short)
	other := r.mission(serve(b, func(http.ResponseWriter, *http.Request) { arrived <- time.Now() }), "")
	r.start()
	other.complete("done") // The time until the line is read is not counted.
	receive(b, arrived)

	var delays []time.Duration
	began, share := time.Now(), 0
	for pace := time.Tick(100 * time.Millisecond); b.Loop(); {
		<-pace
		ended := other.complete("done").Event.GetTime().AsTime()
		delays = append(delays, receive(b, arrived).Sub(ended))
		if time.Since(began) < 8*time.Second { // No attempt has timed out yet.
			share = len(hung)
		}
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[len(delays)-1].Seconds()*1000, "max-ms")
	b.ReportMetric(float64(share), "slots-used")
}
