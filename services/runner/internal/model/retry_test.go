package model

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

func TestPassingFailuresAreRetried(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		failures := []func(*mockmodel.Answer){
			func(a *mockmodel.Answer) { a.Fail(http.StatusTooManyRequests, "slow down") },
			func(a *mockmodel.Answer) { a.Fail(http.StatusBadGateway, "") },
			func(a *mockmodel.Answer) { a.Drop() },
			func(a *mockmodel.Answer) { a.Text("dropped"); a.Drop() },
			func(a *mockmodel.Answer) { a.Text("abandoned"); a.Abandon() },
			func(a *mockmodel.Answer) { a.Text("overloaded"); a.Fail(529, "Overloaded") },
		}
		runtime, server := serve(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if r.Number <= len(failures) {
				failures[r.Number-1](a)
			}
			a.Text("whole")
		})
		turn := runtimetest.New(command(format, "hi"))
		complete(t, runtime, turn, "whole")
		if server.Calls() != len(failures)+1 || !slices.Equal(turn.Syncs(), []string{"", "", ""}) {
			t.Errorf("got %d calls and syncs %q", server.Calls(), turn.Syncs())
		}
		// The three tries that streamed something cost tokens, and those that were refused did not.
		if got := estimates(turn); !slices.Equal(got, []bool{true, true, true, false}) {
			t.Errorf("got steps %v", turn.Steps())
		}
	})
}

func TestARetryIsToldBeforeItsWait(t *testing.T) {
	runtime, _ := serve(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.Number <= 2 {
			a.Fail(http.StatusServiceUnavailable, "no room for "+testKey)
		}
		a.Text("whole")
	})
	turn, began := runtimetest.New(command("anthropic", "hi")), time.Now()
	complete(t, runtime, turn, "whole")
	retries := turn.Retries()
	if len(retries) != 2 {
		t.Fatalf("got %v", retries)
	}
	for i, retry := range retries {
		if int(retry.GetTries()) != i+1 || !strings.Contains(retry.GetCause(), "HTTP 503: no room for [key]") || !retry.GetNextAt().AsTime().After(began) {
			t.Errorf("got %v", retry)
		}
	}
}

// estimates says of each stored step whether its usage is an estimate.
func estimates(turn *runtimetest.Turn) (list []bool) {
	for _, step := range turn.Steps() {
		usage := step.GetReply().GetUsage()
		list = append(list, usage.GetEstimated() && usage.GetContextTokens() > 0 && usage.GetOutputTokens() > 0)
	}
	return list
}

func TestFailuresNameTheirCause(t *testing.T) {
	fail := func(status int, message string) func(*mockmodel.Answer) {
		return func(a *mockmodel.Answer) { a.Fail(status, message) }
	}
	for name, c := range map[string]struct {
		answer func(*mockmodel.Answer)
		want   []string
		calls  int
		spent  bool
	}{
		"bad key":       {fail(401, "Incorrect key "+testKey[:12]+"***"), []string{"refused the API key in TEST_KEY"}, 1, false},
		"echoed key":    {fail(403, "key "+testKey+" is blocked"), []string{"HTTP 403", "[key] is blocked"}, 1, false},
		"unknown model": {fail(404, "no such model"), []string{`does not know model "small"`}, 1, false},
		"context":       {fail(400, "prompt is too long: 9 tokens > 8"), []string{"context window", "9 tokens"}, 1, false},
		"long message":  {fail(400, strings.Repeat("é", 9000)), []string{"HTTP 400: éé"}, 1, false},
		"outage":        {fail(503, "down"), []string{"unavailable after 8 tries", "HTTP 503: down"}, maxTries, false},
		"in the stream": {func(a *mockmodel.Answer) { a.Text("a"); a.Fail(400, "no good") }, []string{"no good"}, 1, false},
		"refusal":       {func(a *mockmodel.Answer) { a.Refuse() }, []string{"refused to answer"}, 1, true},
		"token limit":   {func(a *mockmodel.Answer) { a.Text("cut"); a.HitTokenLimit() }, []string{"token limit", "maxOutputTokens"}, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, func(t *testing.T, format string) {
				runtime, server := serve(t, func(_ *mockmodel.Request, a *mockmodel.Answer) { c.answer(a) })
				turn := runtimetest.New(command(format, "hi"))
				_, err := runtime.Run(t.Context(), turn)
				wantError(t, err, c.want...)
				if strings.Contains(err.Error(), testKey[:12]) || len(err.Error()) > 1200 || server.Calls() != c.calls {
					t.Errorf("got %q after %d calls, want %d", err, server.Calls(), c.calls)
				}
				if steps := turn.Steps(); c.spent != (len(steps) == 1 && steps[0].GetReply().GetUsage().GetOutputTokens() == 10) {
					t.Errorf("got steps %v; usage wanted: %t", steps, c.spent)
				}
				_, err = runtime.Run(t.Context(), turn.TakeOver()) // Usage alone must not pass for an answer.
				wantError(t, err, c.want...)
			})
		})
	}
}

func TestStalledStreamTimesOut(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		runtime, server := serve(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if r.Number == 1 { // The second try does not even get its headers.
				a.Text("then silence")
			}
			a.Wait(nil)
		}, func(p *config.Provider) { p.StallTimeout = 200 * time.Millisecond })
		_, err := runtime.Run(t.Context(), runtimetest.New(command(format, "hi")))
		wantError(t, err, "stalled", "stallTimeout", "nothing for 200ms")
		if server.Calls() > maxStalls {
			t.Errorf("got %d calls", server.Calls())
		}
	})
}

func TestRetryAfterReplacesBackoff(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		runtime, _ := serve(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if r.Number == 1 {
				a.Header().Set("Retry-After", "0")
				a.Fail(http.StatusTooManyRequests, "")
			}
			a.Text("ok")
		})
		runtime.firstBackoff = time.Hour
		complete(t, runtime, runtimetest.New(command(format, "hi")), "ok")
	})
}

func TestBackoff(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		try   int
		asked *time.Duration
		least time.Duration
	}{
		{1, nil, 500 * time.Millisecond},
		{maxTries - 1, nil, 32 * time.Second},
		{1, new(7 * time.Second), 7 * time.Second},
		{1, new(24 * time.Hour), time.Minute},
		{3, new(-time.Second), 0},
	} {
		if got := backoff(firstBackoff, c.try, c.asked); got < c.least || got > c.least+c.least/4 {
			t.Errorf("try %d: got %s, want %s and up to a quarter more", c.try, got, c.least)
		}
	}
}

func TestDraining(t *testing.T) {
	t.Parallel()
	turns := map[string]*runtimetest.Turn{}
	for _, input := range []string{"before the call", "before a retry", "in the answer"} {
		turns[input] = runtimetest.New(command(mockmodel.Chat, input))
	}
	runtime, server := serve(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		turns[r.Input()].Drain()
		if r.Input() == "before a retry" {
			a.Fail(http.StatusServiceUnavailable, "")
		}
		a.Text("finished")
	})
	runtime.firstBackoff = time.Hour
	turns["before the call"].Drain()
	for calls, input := range []string{"before the call", "before a retry"} {
		if _, err := runtime.Run(t.Context(), turns[input]); !errors.Is(err, runtimes.ErrHandOver) || server.Calls() != calls {
			t.Errorf("%s: got %v after %d calls", input, err, server.Calls())
		}
	}
	complete(t, runtime, turns["in the answer"], "finished")
}
