package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

func TestFetchReadsOnlyWhatItsOwnListAllows(t *testing.T) {
	t.Parallel()
	var reads atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reads.Add(1)
		_, _ = io.WriteString(w, "<html><script>track()</script><h1>Prices</h1><p>Pro costs <b>$9</b>.")
	}))
	defer site.Close()
	// The same site is allowed by name, and by address only for webhooks.
	allowed := strings.Replace(site.URL, "127.0.0.1", "localhost", 1)
	server := harness.Serve(t, mcpCallingModel(t)+"fetch: {allow: [localhost]}\nwebhooks: {allow: [127.0.0.1]}")
	agent := server.CreateAgent("Reader", "--model", "mock/m")

	mission := server.Finish(server.Start(agent, `web_fetch {"url":"`+allowed+`"}`+"\n"+`web_fetch {"url":"`+site.URL+`"}`))
	page, refusal, _ := strings.Cut(mission.Result, "The page could not be read")
	if !strings.HasPrefix(page, "URL: "+allowed+"\n\n# Prices\n\nPro costs **$9**.\n") || !strings.Contains(refusal, "fetch.allow") || reads.Load() != 1 {
		t.Errorf("after %d reads, got %+v", reads.Load(), mission)
	}
}
