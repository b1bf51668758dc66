//go:build model

package model

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// tap stands between houston and a model server. It changes nothing, but records the model's calls,
// and can hold an answer in the middle, so that no test races the model to its end.
type tap struct {
	URL string
	// holdNext keeps back all of the next answer but its first few words, until houston hangs up.
	holdNext atomic.Bool
	// onlyCalls turns away houston's questions about the server.
	onlyCalls atomic.Bool

	mu    sync.Mutex
	seen  []call
	first int
}

type call struct {
	request, response string
	status            int
}

// heldAfter is a number of events that includes some text in every format.
const heldAfter = 8

func startTap(t *testing.T, upstream string) *tap {
	p := &tap{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.onlyCalls.Load() && !isCall(r) {
			http.NotFound(w, r)
		} else if err := p.relay(w, r, upstream); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

func isCall(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasPrefix(r.URL.Path, "/v1/")
}

func (p *tap) relay(w http.ResponseWriter, r *http.Request, upstream string) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(r.Context(), r.Method, upstream+r.RequestURI, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header, request.Close = r.Header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	w.WriteHeader(response.StatusCode)
	if !isCall(r) {
		_, err = io.Copy(w, response.Body)
		return err
	}

	p.mu.Lock()
	p.seen = append(p.seen, call{request: string(body), status: response.StatusCode})
	index := len(p.seen) - 1
	p.mu.Unlock()
	hold, events := p.holdNext.Swap(false), 0
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		line := lines.Text() + "\n"
		p.mu.Lock()
		p.seen[index].response += line
		p.mu.Unlock()
		_, _ = io.WriteString(w, line)
		_ = http.NewResponseController(w).Flush()
		if line == "\n" {
			events++
		}
		if hold && events == heldAfter {
			<-r.Context().Done()
			break
		}
	}
	return nil
}

// watch begins a test's calls, and prints them if it fails.
func (p *tap) watch(t *testing.T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.first = len(p.seen)
	t.Cleanup(func() {
		if t.Failed() {
			for _, call := range p.calls() {
				t.Logf("%s\ngot %d\n%s", call.request, call.status, call.response)
			}
		}
	})
}

func (p *tap) calls() []call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.seen[p.first:])
}
