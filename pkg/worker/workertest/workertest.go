// Package workertest runs an agent's function with no server, on a real worker whose gateway is in memory.
// Sleeps and the pauses between retries take no time.
package workertest

import (
	"context"
	"encoding/json"
	"iter"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/houston/houston/pkg/worker"
	"github.com/houston/houston/pkg/worker/internal/probe"
)

// Script is a turn, and what the world answers when it waits. A wait that it does not answer fails the test.
type Script struct {
	Input, Mode, Scope, Instructions string
	Metadata                         map[string]string
	OutputSchema                     json.RawMessage
	History                          []worker.Message
	// Messages are what people have said since the turn began.
	Messages []string
	// Attachments are by name, and Files by path.
	Attachments, Files map[string][]byte

	// Approvals are by name, and Answers by question.
	Approvals map[string]bool
	Answers   map[string]string
	// Signals has each name's payloads in order. Once they are used up, a wait with a timeout times out.
	Signals map[string][]json.RawMessage
	// Delegate does the missions of children.
	Delegate func(agent, input string) (string, error)
}

// Outcome is how a mission ended.
type Outcome struct {
	// Crash says where the worker was killed, if it was.
	Crash string
	// Error is empty if the mission completed.
	Result, Error string
	// Runs counts how often each step's function was called, by the step's name.
	Runs map[string]int
	// Text is what a client shows in the end.
	Text     string
	Warnings []string
	Usage    worker.Usage
	Files    map[string][]byte
	// Waited is the time that sleeps and timeouts would have taken.
	Waited time.Duration
}

// Run runs a mission to its end. As on a server, the function is replayed after each wait.
func Run[R any](t testing.TB, agent func(context.Context, *worker.Turn) (R, error), script Script) Outcome {
	t.Helper()
	return serve(t, agent, newHost(script, point{})).outcome
}

// Crashes runs a mission once with no crash, and then again for each point at which its worker can be killed: before and after
// each step's start is stored, and before and after its outcome is. Each run begins when the loop asks for it, so the
// loop's body can check and reset what the steps act on.
func Crashes[R any](t testing.TB, agent func(context.Context, *worker.Turn) (R, error), script Script) iter.Seq[Outcome] {
	return func(yield func(Outcome) bool) {
		t.Helper()
		undisturbed := serve(t, agent, newHost(script, point{}))
		if !yield(undisturbed.outcome) {
			return
		}
		for _, crash := range undisturbed.points {
			if !yield(serve(t, agent, newHost(script, crash)).outcome) {
				return
			}
		}
	}
}

func serve[R any](t testing.TB, agent func(context.Context, *worker.Turn) (R, error), h *host) *host {
	t.Helper()
	ctx, stop := context.WithCancel(probe.With(t.Context(), h.ran))
	defer stop()
	h.ended = stop
	w := worker.New("test", agent)
	// With room for one turn, the code of one assignment has returned before the next begins.
	w.URL, w.Token, w.Capacity, w.HTTP = "http://workertest", "test", 1, &http.Client{Transport: h.transport()}
	w.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if err := w.Serve(ctx); err != nil {
		t.Fatal(err)
	} else if h.unanswered != nil {
		t.Fatal(h.unanswered)
	}
	return h
}
