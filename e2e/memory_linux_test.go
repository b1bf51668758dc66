package e2e

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
)

const memoryClients, memoryOrgs, largeSize = 100, 4, 15_000_000

// largeAsk is a request for, or with, 15 MB. Its texts may hold ORG, AGENT and MISSION,
// or ESCAPER and ESCAPED for a result of control characters, which is 90 MB as JSON.
type largeAsk struct {
	name, method, path, body string
	// least is the bytes of a whole answer. The console's stream stays open after them.
	least int64
}

func largeAsks() []largeAsk {
	const agent, a2a = "/v1/agents/AGENT", "/a2a/ORG/AGENT"
	call := func(method, params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
	}
	return []largeAsk{
		{"get", "GET", agent + "/missions/MISSION", "", largeSize},
		{"list", "GET", agent + "/missions", "", largeSize},
		{"replay", "GET", agent + "/missions/MISSION/events", "", 2 * largeSize},
		{"a2a-get", "POST", a2a, call("tasks/get", `{"id":"MISSION"}`), largeSize},
		{"a2a-list", "POST", a2a, call("ListTasks", `{"includeArtifacts":true}`), largeSize},
		{"a2a-stream", "POST", a2a, call("tasks/resubscribe", `{"id":"MISSION"}`), largeSize},
		{"mcp", "POST", "/mcp", call("tools/call", `{"name":"get_mission","arguments":{"missionId":"MISSION"}}`), 2 * largeSize},
		{"console", "GET", "/console/orgs/ORG/agents/AGENT/missions/MISSION/live", "", 200_000},
		{"escaped-a2a", "POST", "/a2a/ORG/ESCAPER", call("GetTask", `{"id":"ESCAPED"}`), 6 * largeSize},
		{"download", "GET", agent + "/files/large", "", largeSize},
		{"upload", "PUT", agent + "/files/large", strings.Repeat("x", largeSize), 1},
	}
}

// BenchmarkGatewayMemory has 100 clients ask a fresh `houston serve` for 15 MB at once, and reports
// the peak of its resident memory. They are of several organizations, which together get the whole
// budget. Stalled clients read nothing for 10 s, and then hang up.
func BenchmarkGatewayMemory(b *testing.B) {
	server := harness.Serve(b, fmt.Sprintf(`programs:
  long: {command: [sh, -c, 'yes "<p>A line of a long result.</p>" | head -c %[1]d']}
  escaped: {command: [sh, -c, 'head -c %[1]d /dev/zero | tr "\0" "\1"']}`, largeSize))
	server.Key = server.AccountToken
	var orgs []*strings.Replacer
	for range memoryOrgs {
		server.Org = harness.Command[struct{ ID string }](server.Client, "org", "create", "--name", "Team").ID
		agent := server.CreateAgent("Long", "--program", "long")
		mission := server.Finish(server.Start(agent, "go"))
		if got := server.Do(http.MethodPut, "/v1/agents/"+agent+"/files/large", strings.Repeat("x", largeSize)); got.Status != http.StatusOK || len(mission.Result) != largeSize {
			b.Fatalf("the upload got %d, and the result has %d bytes", got.Status, len(mission.Result))
		}
		escaper := server.CreateAgent("Escaped", "--program", "escaped")
		escaped := server.Finish(server.Start(escaper, "go")).ID
		orgs = append(orgs, strings.NewReplacer("ORG", server.Org, "AGENT", agent, "MISSION", mission.ID, "ESCAPER", escaper, "ESCAPED", escaped))
	}
	signedIn, err := http.PostForm(server.URL+"/console/sign-in", url.Values{"secret": {server.AccountToken}}) //nolint:noctx,bodyclose // It is closed below.
	if err != nil || len(signedIn.Cookies()) == 0 {
		b.Fatal("could not sign in", err)
	}
	signedIn.Body.Close()
	request := func(ctx context.Context, ask largeAsk, org *strings.Replacer) *http.Request {
		if ask.method == http.MethodPost {
			ask.body = org.Replace(ask.body)
		}
		request, _ := http.NewRequestWithContext(ctx, ask.method, server.URL+org.Replace(ask.path), strings.NewReader(ask.body))
		request.Header.Set("Authorization", "Bearer "+server.AccountToken)
		request.Header.Set("X-Houston-Org", org.Replace("ORG"))
		request.AddCookie(signedIn.Cookies()[0])
		return request
	}

	asks := largeAsks()
	mixes := map[string][]largeAsk{"all-reads": asks[:len(asks)-1], "all": asks}
	for _, ask := range asks {
		mixes[ask.name] = []largeAsk{ask}
	}
	for _, name := range slices.Sorted(maps.Keys(mixes)) {
		for _, stalled := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/stalled=%v", name, stalled), func(b *testing.B) {
				for b.Loop() {
					server.Restart()
					ctx, hangUp := context.WithCancel(b.Context())
					client := largeAsk.read
					if stalled {
						client = largeAsk.stall
						time.AfterFunc(10*time.Second, hangUp)
					}
					var asking sync.WaitGroup
					for i := range memoryClients {
						ask := mixes[name][i/memoryOrgs%len(mixes[name])]
						asking.Go(func() { client(ask, b, request(ctx, ask, orgs[i%memoryOrgs])) })
					}
					asking.Wait()
					b.ReportMetric(peakMB(b, server.PID()), "peak-MB")
					hangUp()
				}
			})
		}
	}
}

func (ask largeAsk) read(b *testing.B, request *http.Request) {
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // All hang up together, by their context.
	if err != nil {
		b.Error(err)
		return
	}
	got, err := io.CopyN(io.Discard, response.Body, ask.least)
	if err == nil && ask.name != "console" {
		_, err = io.Copy(io.Discard, response.Body)
	}
	if err != nil || response.StatusCode != http.StatusOK {
		b.Errorf("got status %d and %d bytes: %v", response.StatusCode, got, err)
	}
}

func (ask largeAsk) stall(_ *testing.B, request *http.Request) {
	if ask.method == http.MethodPut {
		request.Body = io.NopCloser(io.MultiReader(strings.NewReader(ask.body[1:]), silence{request.Context()}))
	}
	if response, err := http.DefaultClient.Do(request); err == nil {
		defer response.Body.Close()
	}
	<-request.Context().Done()
}

// silence is the end of a body that never comes.
type silence struct{ until context.Context }

func (s silence) Read([]byte) (int, error) {
	<-s.until.Done()
	return 0, s.until.Err()
}

func peakMB(b *testing.B, pid int) float64 {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		b.Fatal("the server has gone: ", err)
	}
	kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
	return kibibytes * 1024 / 1e6
}
