//go:build schemathesis

package schemathesis

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/text/plaintext"
	"github.com/houston/houston/pkg/api"
)

// streamTime is how long a stream is listened to, since the feed never ends.
const streamTime = 20 * time.Millisecond

// fence stands between the tool and the server. It keeps made-up webhook URLs from the server, which
// would look them up and call them, and notes which operations have succeeded.
type fence struct {
	url, receiver string
	proxy         *httputil.ReverseProxy
	routes        *http.ServeMux

	mu      sync.Mutex
	pending map[string]bool
}

func newFence(t *testing.T, c *harness.Client) *fence {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	target, _ := url.Parse(c.URL)
	f := &fence{receiver: receiver.URL, routes: http.NewServeMux(), pending: map[string]bool{}}
	f.proxy = &httputil.ReverseProxy{ModifyResponse: f.answered, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.URL.RawQuery = r.In.URL.RawQuery // The proxy would drop what is malformed.
	}}
	document := harness.Decode[struct {
		Paths map[string]map[string]json.RawMessage
	}](c.Do(http.MethodGet, "/openapi.json", ""), http.StatusOK)
	for path, item := range document.Paths {
		delete(item, "parameters")
		for method := range item {
			pattern := strings.ToUpper(method) + " " + path
			f.routes.Handle(pattern, http.NotFoundHandler())
			f.pending[pattern] = true
		}
	}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fence) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var request struct{ Webhook api.Webhook }
	_ = json.Unmarshal(plaintext.Decode(body), &request) // As the server reads it, so no spelling gets past.
	if given := strings.TrimSpace(request.Webhook.URL); given != "" && given != f.receiver {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"error": "the test allows only its own webhook URL"}`)
		return
	}
	f.proxy.ServeHTTP(w, r)
}

func (f *fence) answered(response *http.Response) error {
	_, pattern := f.routes.Handler(response.Request)
	f.mu.Lock()
	if response.StatusCode < http.StatusMultipleChoices {
		delete(f.pending, pattern)
	}
	f.mu.Unlock()
	switch sent := response.Body; {
	case response.Header.Get("Content-Type") == "text/event-stream":
		time.AfterFunc(streamTime, func() { _ = sent.Close() })
		heard, _ := io.ReadAll(sent) // It fails when it is closed.
		blocks := bytes.SplitAfter(heard, []byte("\n\n"))
		response.Body = io.NopCloser(bytes.NewReader(bytes.Join(blocks[:len(blocks)-1], nil)))
		response.Header.Del("Content-Length")
	case pattern == "GET /openapi.json":
		document, err := io.ReadAll(sent)
		const field = `"description":"A public https URL."`
		document = bytes.ReplaceAll(document, []byte(field), []byte(`"const":"`+f.receiver+`"`))
		response.Body = io.NopCloser(bytes.NewReader(document))
		response.Header.Del("Content-Length")
		return err
	}
	return nil
}

func (f *fence) unreached() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.pending))
}
