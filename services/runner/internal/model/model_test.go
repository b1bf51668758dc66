package model

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

const testKey = "sk-test-0123456789"

func environment(variables map[string]string) func(string) string {
	return func(name string) string { return variables[name] }
}

func connect(t testing.TB, providers map[string]config.Provider, variables map[string]string) *Runtime {
	t.Helper()
	runtime, err := Connect(providers, environment(variables), box{})
	if err != nil {
		t.Fatal(err)
	}
	runtime.firstBackoff = time.Millisecond
	return runtime
}

// serve returns a runtime with a provider named for each format, all on one mock server.
func serve(t testing.TB, handler mockmodel.Handler, options ...func(*config.Provider)) (*Runtime, *mockmodel.Server) {
	t.Helper()
	server := mockmodel.Start(t, handler)
	providers := map[string]config.Provider{}
	for _, format := range mockmodel.Formats {
		p := config.Provider{Kind: format, BaseURL: server.BaseURL(format), APIKeyEnv: "TEST_KEY", DefaultModel: "small"}
		for _, option := range options {
			option(&p)
		}
		providers[format] = p
	}
	return connect(t, providers, map[string]string{"TEST_KEY": testKey}), server
}

func eachFormat(t *testing.T, test func(t *testing.T, format string)) {
	t.Parallel()
	for _, format := range mockmodel.Formats {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			test(t, format)
		})
	}
}

func command(provider, input string) *eventsv1.Started {
	return &eventsv1.Started{Input: input, Settings: &eventsv1.Settings{Provider: provider, Instructions: "Be brief."}}
}

// complete runs a turn that must end with want, as its result and as its streamed text.
func complete(t *testing.T, runtime *Runtime, turn *runtimetest.Turn, want string) *eventsv1.Ended {
	t.Helper()
	outcome, err := runtime.Run(t.Context(), turn)
	if err != nil || outcome.Result != want || turn.Streamed() != want {
		t.Fatalf("got result %.80q, text %.80q and error %v; want %.80q", outcome.Result, turn.Streamed(), err, want)
	}
	return &eventsv1.Ended{Status: eventsv1.Status_STATUS_COMPLETED, Result: want}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func TestAnswerIsStreamedAndRecorded(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		turn := runtimetest.New(command(format, "hi"))
		runtime, _ := serve(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if r.Model != "small-2" || r.System != "Be brief." || r.Input() != "hi" || !strings.Contains(credentials(r), testKey) {
				t.Errorf("got request %s with headers %v", r.Body, r.Header)
			}
			a.Usage = mockmodel.Usage{Context: 70, Output: 5, Cached: 30}
			a.Thinking("Let me ", "see.")
			a.Text("Hé")
			if turn.AwaitText(t.Context(), "Hé") == nil { // The first piece is out before the second exists.
				a.Text("llo <&>")
			}
		}, func(p *config.Provider) { p.Aliases = map[string]string{"small": "small-2"} })

		complete(t, runtime, turn, "Héllo <&>")
		if turn.Thought() != "Let me see." || len(turn.Syncs()) != 0 || len(turn.Steps()) != 1 {
			t.Fatalf("got thinking %q, syncs %q and steps %v", turn.Thought(), turn.Syncs(), turn.Steps())
		}
		got := turn.Steps()[0].GetReply()
		want := &eventsv1.Reply{
			Kind: format, Provider: format, Model: "small-2", Text: "Héllo <&>", Blocks: got.GetBlocks(), Duration: got.GetDuration(),
			Usage:  &eventsv1.Usage{ContextTokens: 70, OutputTokens: 5, CachedTokens: 30},
			Prefix: "171be797725f788845293249b7b7b14a", // Stored, so it must not change between versions.
		}
		if !proto.Equal(got, want) {
			t.Errorf("got reply %v, want %v", got, want)
		}
	})
}

func TestTakeover(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		runtime, server := serve(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if r.Number == 1 {
				a.Text("half")
				a.Wait(nil)
			}
			a.Text("whole")
		})
		first := runtimetest.New(command(format, "hi"))
		ctx, die := context.WithCancel(t.Context())
		go func() {
			_ = first.AwaitText(ctx, "half")
			die()
		}()
		if _, err := runtime.Run(ctx, first); !errors.Is(err, context.Canceled) || !slices.Equal(estimates(first), []bool{true}) {
			t.Fatalf("the stopped attempt gave %v and stored %v", err, first.Steps())
		}

		second := first.TakeOver()
		complete(t, runtime, second, "whole")
		if !slices.Equal(second.Syncs(), []string{""}) {
			t.Errorf("got syncs %q, want the abandoned text taken back once", second.Syncs())
		}

		third := second.TakeOver()
		complete(t, runtime, third, "whole")
		if server.Calls() != 2 || len(third.Steps()) != 2 {
			t.Errorf("got %d calls and %d steps; the stored reply should have been the result", server.Calls(), len(third.Steps()))
		}
	})
}

func TestFencedTurnStopsTheCall(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		fenced, turn, left := errors.New("fenced"), runtimetest.New(command(format, "hi")), make(chan bool, 1)
		runtime, server := serve(t, func(_ *mockmodel.Request, a *mockmodel.Answer) {
			turn.Break(fenced)
			a.Text("late")
			left <- !a.Wait(nil)
		})
		if _, err := runtime.Run(t.Context(), turn); !errors.Is(err, fenced) || !<-left || server.Calls() != 1 {
			t.Errorf("got %v after %d calls", err, server.Calls())
		}
	})
}

func TestOutputIsBounded(t *testing.T) {
	piece := strings.Repeat("x", 4096)
	for name, stream := range map[string]func(*mockmodel.Answer){
		"text":      func(a *mockmodel.Answer) { a.Text(piece) },
		"thinking":  func(a *mockmodel.Answer) { a.Thinking(piece) },
		"arguments": func(a *mockmodel.Answer) { a.ToolCall("c", "f", piece) },
	} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, func(t *testing.T, format string) {
				runtime, server := serve(t, func(_ *mockmodel.Request, a *mockmodel.Answer) {
					stream(a)
					stream(a)
					a.Wait(nil)
				})
				turn := runtimetest.New(command(format, "hi"))
				loop, err := runtime.begin(t.Context(), turn)
				if err != nil {
					t.Fatal(err)
				}
				loop.output = runtimes.MaxOutput - len(piece) + 1 // Spares parsing the first 16 MiB.
				_, err = loop.run(t.Context())
				wantError(t, err, "limit of 16 MiB")
				if shown := len(turn.Streamed()) + len(turn.Thought()); shown > 0 || server.Calls() != 1 {
					t.Errorf("%d bytes past the limit were streamed, in %d calls", shown, server.Calls())
				}
			})
		})
	}
}
