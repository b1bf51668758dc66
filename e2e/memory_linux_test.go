package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
)

// BenchmarkGatewayMemory has 100 clients ask a fresh `houston serve` for 15 MB at once, and reports
// the peak of its resident memory. Stalled clients read nothing for 10 s, and then hang up.
func BenchmarkGatewayMemory(b *testing.B) {
	const clients, size = 100, 15_000_000
	server := harness.Serve(b, fmt.Sprintf("programs: {long: {command: [sh, -c, 'yes \"<p>A line of a long result.</p>\" | head -c %d']}}", size))
	agent := server.CreateAgent("Long", "--program", "long")
	mission := server.Finish(server.Start(agent, "go"))
	files, content := "/v1/agents/"+agent+"/files/", strings.Repeat("x", size)
	server.Key = server.AccountToken
	if got := server.Do(http.MethodPut, files+"large", content); got.Status != http.StatusOK || len(mission.Result) != size {
		b.Fatalf("the upload got %d, and the result has %d bytes", got.Status, len(mission.Result))
	}
	signedIn, err := http.PostForm(server.URL+"/console/sign-in", url.Values{"secret": {server.AccountToken}}) //nolint:noctx // It ends with the server.
	if err != nil || len(signedIn.Cookies()) == 0 {
		b.Fatal("could not sign in", err)
	}
	signedIn.Body.Close()

	a2a := "/a2a/" + server.PersonalOrg + "/" + agent
	call := func(method, params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + strings.ReplaceAll(params, "ID", strconv.Quote(mission.ID)) + `}`
	}
	for _, ask := range []struct {
		name, method, path, body string
		// least is the bytes of a whole answer. The console's stream stays open after them.
		least int64
	}{
		{"get", "GET", harness.Path(mission), "", size},
		{"list", "GET", harness.Missions(agent), "", size},
		{"replay", "GET", harness.Path(mission) + "/events", "", 2 * size},
		{"a2a-get", "POST", a2a, call("tasks/get", `{"id":ID}`), size},
		{"a2a-list", "POST", a2a, call("ListTasks", `{"includeArtifacts":true}`), size},
		{"a2a-stream", "POST", a2a, call("tasks/resubscribe", `{"id":ID}`), size},
		{"mcp", "POST", "/mcp", call("tools/call", `{"name":"get_mission","arguments":{"missionId":ID}}`), 2 * size},
		{"console", "GET", "/console/orgs/" + server.PersonalOrg + "/agents/" + agent + "/missions/" + mission.ID + "/live", "", 200_000},
		{"download", "GET", files + "large", "", size},
		{"upload", "PUT", files + "large", content, 1},
	} {
		for _, stalled := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/stalled=%v", ask.name, stalled), func(b *testing.B) {
				for b.Loop() {
					server.Restart()
					ctx, hangUp := context.WithCancel(b.Context())
					if stalled {
						time.AfterFunc(10*time.Second, hangUp)
					}
					var asking sync.WaitGroup
					for range clients {
						asking.Go(func() {
							request, _ := http.NewRequestWithContext(ctx, ask.method, server.URL+ask.path, strings.NewReader(ask.body))
							request.Header.Set("Authorization", "Bearer "+server.AccountToken)
							request.AddCookie(signedIn.Cookies()[0])
							if stalled && ask.method == http.MethodPut {
								request.Body = io.NopCloser(io.MultiReader(strings.NewReader(ask.body[1:]), silence{ctx}))
							}
							response, err := http.DefaultClient.Do(request)
							if err == nil {
								context.AfterFunc(ctx, func() { response.Body.Close() })
							}
							if stalled {
								<-ctx.Done()
							} else if err != nil {
								b.Error(err)
							} else if got, err := io.CopyN(io.Discard, response.Body, ask.least); err != nil || response.StatusCode != http.StatusOK {
								b.Errorf("got status %d and %d bytes: %v", response.StatusCode, got, err)
							} else if ask.name != "console" {
								_, _ = io.Copy(io.Discard, response.Body)
							}
						})
					}
					asking.Wait()
					b.ReportMetric(peakMB(b, server.PID()), "peak-MB")
					hangUp()
				}
			})
		}
	}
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
