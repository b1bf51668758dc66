//go:build chaos

package chaos

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/gen/workerv1/workerv1connect"
	"github.com/houston/houston/pkg/api"
)

// BenchmarkCutOffGateway cuts the leader of a partition from the other nodes, with a gateway that can reach no other.
// For each of the gateway's doors, it times until the last request that was let in, and until the first 503.
func BenchmarkCutOffGateway(b *testing.B) {
	var lastIn, firstRefused, streamEnded time.Duration
	for b.Loop() {
		c := newCluster(b, binaryUnderTest(), figurePrograms)
		c.add("runner", "0", nil)
		var node *member
		harness.Eventually(b, "the partition has a leader", func() bool { node = c.leaders()[0]; return node != nil })
		gateway := c.add("gateway", "0", node)
		gateway.only.Store(node)
		operator := c.client(gateway, c.createOrg(gateway, 0))
		mission := operator.Start(operator.CreateAgent("again", "--program", "again"), "x")
		stream := operator.Events(mission, 0)
		stream.Until(api.FrameText)
		doors := doorsOf(operator, mission)
		for name, knock := range doors {
			if status := knock(); status != http.StatusOK {
				b.Fatalf("before the cut, %s gave %d", name, status)
			}
		}

		heal, began := node.strike(cut), time.Now()
		var knocking sync.WaitGroup
		var mu sync.Mutex
		for name, knock := range doors {
			knocking.Go(func() {
				var in, refused time.Duration
				// The leader goes on answering for 10 s and more, so a refusal must last.
				for ; time.Since(began) < 12*time.Second; time.Sleep(20 * time.Millisecond) {
					sent := time.Since(began)
					if status := knock(); status == http.StatusOK {
						in = sent
					} else if status != http.StatusServiceUnavailable {
						b.Errorf("%s gave %d", name, status)
					} else if refused == 0 {
						refused = time.Since(began)
					}
				}
				if refused == 0 || (in > staleFor && name != "readyz") {
					b.Errorf("%s let a request in %v after the cut, and first refused one after %v", name, in, refused)
				}
				mu.Lock()
				defer mu.Unlock()
				lastIn, firstRefused = max(lastIn, in), max(firstRefused, refused)
			})
		}
		stream.Rest()
		streamEnded = max(streamEnded, time.Since(began))
		knocking.Wait()
		heal()
		for name, knock := range doors {
			harness.Eventually(b, name+" opens again", func() bool { return knock() == http.StatusOK })
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(lastIn.Seconds()*1000, "last-let-in-ms")
	b.ReportMetric(firstRefused.Seconds()*1000, "first-503-ms")
	b.ReportMetric(streamEnded.Seconds()*1000, "stream-ended-ms")
}

// doorsOf has a request for each way into a gateway.
func doorsOf(operator *harness.Client, mission api.Mission) map[string]func() (status int) {
	door := func(method, path, body string, headers ...string) func() int {
		return func() int { return operator.Do(method, path, body, headers...).Status }
	}
	bearer := func(token string) []string { return []string{"Authorization", "Bearer " + token} }
	signedIn := operator.Do(http.MethodPost, "/console/sign-in", "secret="+operator.AccountToken, "Content-Type", "application/x-www-form-urlencoded")
	session, _, _ := strings.Cut(signedIn.Header.Get("Set-Cookie"), ";")
	if session == "" {
		operator.T.Fatalf("signing in gave %d %s", signedIn.Status, signedIn.Body)
	}
	return map[string]func() int{
		"readyz":     door(http.MethodGet, "/readyz", ""),
		"a mission":  door(http.MethodGet, harness.Path(mission), ""),
		"management": door(http.MethodGet, "/v1/keys", "", bearer(operator.AccountToken)...),
		"A2A":        door(http.MethodGet, "/a2a/"+operator.Org+"/"+mission.AgentSlug+"/.well-known/agent-card.json", ""),
		"MCP":        door(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"ping"}`, "Accept", "application/json, text/event-stream"),
		"workers":    door(http.MethodPost, workerv1connect.WorkerServiceHeartbeatProcedure, `{"pool":"`+poolName+`","workerId":"w"}`, bearer(workerToken(operator))...),
		"console":    door(http.MethodGet, "/console/orgs/"+operator.Org, "", "Cookie", session),
	}
}
