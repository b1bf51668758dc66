//go:build conformance

package conformance

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// proxy serves on loopback until the case ends.
func (r *rig) proxy(handle http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handle)
	server.Config.BaseContext = func(net.Listener) context.Context { return r.Context() }
	server.Start()
	r.Cleanup(server.Close)
	return server.URL
}

// relay sends a worker's request to the gateway.
func (r *rig) relay(request *http.Request, body []byte) (status int, answer []byte) {
	relayed, _ := http.NewRequestWithContext(request.Context(), http.MethodPost, r.URL+request.URL.Path, bytes.NewReader(body))
	relayed.Header = request.Header.Clone()
	relayed.Header.Del("Accept-Encoding")
	response, err := http.DefaultClient.Do(relayed)
	if err != nil {
		return http.StatusBadGateway, nil
	}
	defer response.Body.Close()
	answer, _ = io.ReadAll(response.Body)
	return response.StatusCode, answer
}

func reply(w http.ResponseWriter, status int, answer []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(answer)
}

// lossyProxy sends each write twice and an old one after it, and loses every other answer, with the first assignment.
// It lets no Attend through.
func lossyProxy(r *rig) {
	var (
		mu       sync.Mutex
		counts   = map[string]int{}
		previous []byte
		assigned atomic.Bool
	)
	url := r.proxy(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if path.Base(request.URL.Path) == "Attend" {
			reply(w, http.StatusForbidden, []byte(`{"code":"permission_denied","message":"not on this proxy's list"}`))
			return
		}
		status, answer := r.relay(request, body)
		switch method := path.Base(request.URL.Path); method {
		case "Poll":
			if bytes.Contains(answer, []byte("lease")) && !assigned.Swap(true) {
				panic(http.ErrAbortHandler)
			}
		case "Write", "Read":
			mu.Lock()
			defer mu.Unlock()
			if status, answer = r.relay(request, body); method == "Write" {
				r.relay(request, previous)
				previous = body
			}
			switch counts[method]++; counts[method] % 4 {
			case 1:
				panic(http.ErrAbortHandler)
			case 3:
				http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
				return
			}
		}
		reply(w, status, answer)
	})
	r.worker("a", "HOUSTON_URL="+url)
	used := op{Op: "usage", Input: 10, Output: 1}
	mission := r.returns(r.start(
		text("one "), used, r.noted("charge", text("two "), used), op{Op: "write", Name: "a.txt", Text: "kept"},
		op{Op: "sleep", Seconds: 0.1}, r.noted("mail", text("three")).idempotent(), op{Op: "read", Name: "a.txt"},
	), "kept")
	r.same("the text", strings.Join(frames[string](r, mission, api.FrameText), ""), "one two three")
	r.same("the usage", mission.Usage, api.Usage{ContextTokens: 20, OutputTokens: 2})
	r.same("the number of calls that began", len(frames[object](r, mission, api.FrameToolStart)), 3)
	r.same("the number of calls that ended", len(frames[object](r, mission, api.FrameToolEnd)), 3)
	r.ranOn("charge", "a")
	r.ranOn("mail", "a")
}

// hangUp has a proxy cut a worker's line, which costs it nothing. Its death then moves its turn before its lease ends.
func hangUp(r *rig) {
	server := harness.Serve(r.T, "")
	r = newRig(r.T, r.program, server.Client)
	cuts := make(chan struct{})
	url := r.proxy(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		ctx, cut := context.WithCancel(request.Context())
		defer cut()
		if path.Base(request.URL.Path) == "Attend" {
			go func() {
				select {
				case <-cuts:
					cut()
				case <-ctx.Done():
				}
			}()
		}
		status, answer := r.relay(request.WithContext(ctx), body)
		reply(w, status, answer)
	})
	a := r.worker("a", "HOUSTON_URL="+url)
	mission := r.start(r.noted("look", r.gate("go"), value("found")).idempotent())
	r.awaitNote("look")
	r.worker("b")
	for range 2 {
		time.Sleep(pastLease / 3)
		select {
		case cuts <- struct{}{}:
		case <-time.After(harness.Patience):
			r.Fatal("the worker has no Attend open")
		}
	}
	time.Sleep(pastLease / 3)
	r.ranOn("look", "a")
	a.Kill()
	server.Await("a worker hung up")
	r.open("go")
	r.returns(mission, "found")
	r.ranOn("look", "a", "b")
}

// forwardProxy gives the worker a URL that leads to the gateway only by way of HTTP_PROXY.
func forwardProxy(r *rig) {
	url := r.proxy(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.Method == http.MethodConnect:
			r.tunnel(w)
		case request.URL.IsAbs():
			body, _ := io.ReadAll(request.Body)
			status, answer := r.relay(request, body)
			reply(w, status, answer)
		default:
			http.Error(w, "this is a proxy, and no gateway", http.StatusForbidden)
		}
	})
	// Many libraries use no proxy for 127.0.0.1.
	r.worker("a", "HTTP_PROXY="+url, "HOUSTON_URL="+strings.Replace(url, "127.0.0.1", "gateway.localhost", 1))
	r.returns(r.start(step("charge", value("served"))), "served")
}

func (r *rig) tunnel(w http.ResponseWriter) {
	gateway, err := net.Dial("tcp", strings.TrimPrefix(r.URL, "http://"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer gateway.Close()
	worker, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer worker.Close()
	_, _ = io.WriteString(worker, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(worker, gateway) }()
	_, _ = io.Copy(gateway, buffered)
}
