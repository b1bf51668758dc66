package worker_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/worker"
)

func newWorker(url string) *worker.Worker {
	w := worker.New(" Refunds ", func(_ context.Context, turn *worker.Turn) (string, error) { return turn.Input, nil })
	w.URL, w.Token, w.Logger = url, "hsw_test\r\n", slog.New(slog.DiscardHandler)
	return w
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, change := range map[string]func(*worker.Worker){
		"houston worker token --pool refunds": func(w *worker.Worker) { w.Token = "" },
		"from 1 to 1000, not 0":               func(w *worker.Worker) { w.Capacity = 0 },
		"begins with http://":                 func(w *worker.Worker) { w.URL = "localhost:8080" },
		"set HOUSTON_URL":                     func(w *worker.Worker) { w.URL = " , " },
	} {
		w := newWorker("http://127.0.0.1:1")
		change(w)
		if err := w.Serve(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAWriteThatAProxyRefusesFailsTheMission(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	assignments, failure := make(chan string, 1), make(chan string, 1)
	assignments <- `{"assignments": [{"lease": "1", "input": "bulky", "addedLater": true}]}`
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch method := path.Base(r.URL.Path); {
		case method == "Poll":
			select {
			case assignment := <-assignments:
				_, _ = io.WriteString(w, assignment)
			case <-r.Context().Done():
			}
		case strings.Contains(string(body), "bulky"):
			http.Error(w, "<html>", http.StatusRequestEntityTooLarge)
		case method == "Write":
			failure <- string(body)
			_, _ = io.WriteString(w, `{"receipts": [{"status": "STATUS_OK"}]}`)
			stop()
		}
	}))
	defer proxy.Close()
	if err := newWorker(proxy.URL + "/").Serve(ctx); err != nil {
		t.Fatal(err)
	}
	if got := <-failure; !strings.Contains(got, "413: Request Entity Too Large") {
		t.Errorf("the last write is %s", got)
	}
}

func TestARefusedPollEndsTheWorker(t *testing.T) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"message": "Client sent an HTTP request to an HTTPS server"}`, http.StatusBadRequest)
	}))
	defer gateway.Close()
	if err := newWorker(gateway.URL).Serve(t.Context()); err == nil || !strings.Contains(err.Error(), "HTTPS server; check HOUSTON_URL") {
		t.Errorf("got %v", err)
	}
}
