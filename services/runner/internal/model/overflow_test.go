package model

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

const smallServer = 4096

// prose is a text of about so many tokens.
func prose(tokens int) string { return strings.Repeat("the quick brown foxes jump, ", tokens/7+1) }

// scripts are texts of about so many tokens, which tokenizers treat very differently.
var scripts = []func(tokens int) string{
	prose,
	func(tokens int) string { return strings.Repeat("今天我们讨论项目的进度，", tokens/8+1) },
	func(tokens int) string { return strings.Repeat("aB3xY7Qm", tokens/6+1) },
}

// tokenize gives four bytes a token, but two thirds of one to a Chinese character and more to base64.
func tokenize(text string) int {
	wide := (len(text) - utf8.RuneCountInString(text)) / 2
	return (len(text)-3*wide)/4 + wide*2/3 + 4*strings.Count(text, "aB3xY7Qm")
}

// sizes is the tokens of a request's fixed part, and then of each message.
func sizes(r *mockmodel.Request) []int {
	list := []int{len(r.System)/4 + 40*len(r.Tools)}
	for _, m := range r.Messages {
		for _, call := range m.ToolCalls {
			m.Text += call.Args
		}
		list = append(list, tokenize(m.Text)+4)
	}
	return list
}

func sum(list []int) (total int) {
	for _, n := range list {
		total += n
	}
	return total
}

// truncations are the ways in which servers make a request fit with no error. Each gives what is read.
var truncations = map[string]func(sizes []int) int{
	"cuts tokens": func(sizes []int) int { return min(sum(sizes), smallServer) },
	"cuts to half": func(sizes []int) int {
		if sum(sizes) > smallServer {
			return smallServer/2 + 2
		}
		return sum(sizes)
	},
	"drops the oldest messages": func(sizes []int) int {
		for sum(sizes) > smallServer && len(sizes) > 2 {
			sizes = slices.Delete(sizes, 1, 2)
		}
		return min(sum(sizes), smallServer)
	},
}

// truncating answers whether it read all that it was sent.
func truncating(read func([]int) int) mockmodel.Handler {
	return func(r *mockmodel.Request, a *mockmodel.Answer) {
		a.Usage = mockmodel.Usage{Context: read(sizes(r)), Output: 2}
		if a.Usage.Context < sum(sizes(r)) {
			a.Text("PART")
		} else {
			a.Text("WHOLE")
		}
	}
}

func TestNoAnswerComesFromATruncatedPrompt_Long(t *testing.T) {
	for name, read := range truncations {
		for _, told := range []int{0, smallServer, 131_072} {
			t.Run(fmt.Sprint(name, " and tells ", told), func(t *testing.T) {
				t.Parallel()
				for seed, longest := range []int{300, 1500, 3000, 9000} {
					for i, script := range scripts {
						r := newRig(t, truncating(read))
						r.server.TellWindow(told)
						converse(t, r, mockmodel.Formats[(seed+i)%3], script, rand.New(rand.NewPCG(uint64(seed), 0)), longest)
					}
				}
			})
		}
	}
}

// converse sends inputs of up to longest tokens until they would fill the window twice.
func converse(t *testing.T, r *rig, format string, script func(int) string, random *rand.Rand, longest int) {
	turn := runtimetest.New(command(format, "hello"))
	ended, compactions := r.finish(turn), 0
	for sent := 0; sent < 2*smallServer; {
		tokens := 30 + random.IntN(longest)
		sent, turn = sent+min(tokens, 2000), reply(turn, ended, &eventsv1.Started{Input: script(tokens)})
		outcome, err := r.Run(t.Context(), turn)
		if ended = (&eventsv1.Ended{Status: eventsv1.Status_STATUS_COMPLETED, Result: outcome.Result}); err != nil {
			ended = failed
		}
		switch {
		case err != nil && (tokens < smallServer*3/4 || !strings.Contains(err.Error(), "context window") || turn.Streamed() != ""):
			t.Fatalf("an input of %d tokens gave %v, and the text %q", tokens, err, turn.Streamed())
		case err == nil && (outcome.Result != "WHOLE" || turn.Streamed() != "WHOLE"):
			t.Fatalf("an input of %d tokens gave %q from %v", tokens, turn.Streamed(), sizes(r.last()))
		}
		for _, step := range turn.Steps() {
			if summary := step.GetCompacted().GetSummary(); strings.Contains(summary, "PART") {
				t.Fatalf("a summary came from a part of the record: %v", sizes(r.last()))
			}
		}
		compactions += count(turn, (*eventsv1.Event).GetCompacted)
	}
	if compactions == 0 {
		t.Error("nothing was compacted")
	}
}

func TestNoCallComesFromATruncatedPrompt(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if truncating(truncations["drops the oldest messages"])(r, a); len(r.Tools) > 0 && r.Number < 20 {
				a.ToolCall("c", "send", fmt.Sprintf(`{"whole":%t,"text":%q}`, a.Usage.Context == sum(sizes(r)), prose(1000)))
			}
		})
		r.finish(runtimetest.New(command(format, "Write the chapters.")))
		if cut := slices.IndexFunc(r.runs["send"], func(c tool.Call) bool { return strings.Contains(string(c.Args), "false") }); cut >= 0 || len(r.runs["send"]) < 8 {
			t.Errorf("call %d of %d came from a part of the prompt", cut, len(r.runs["send"]))
		}
	})
}

func TestToldWindowIsNeverPassed(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, truncating(sum), window(128_000))
		r.server.TellWindow(smallServer)
		converse(t, r, format, prose, rand.New(rand.NewPCG(1, 0)), 2000)
		_, err := r.Run(t.Context(), runtimetest.New(command(format, prose(9000))))
		wantError(t, err, "context window", "4096")
		for _, request := range r.seen() {
			if sum(sizes(request)) > smallServer {
				t.Errorf("a request had %v tokens", sizes(request))
			}
		}
	})
}

func TestWindowIsAskedAgainOnceTheModelIsLoaded(t *testing.T) {
	t.Parallel()
	var r *rig
	r = newRig(t, func(_ *mockmodel.Request, a *mockmodel.Answer) {
		r.server.TellWindow(1000)
		a.Usage.Context = 1000
		a.Text("PART")
	})
	_, err := r.Run(t.Context(), runtimetest.New(command(mockmodel.Chat, "hi")))
	wantError(t, err, "filled its window of 1000 tokens")
}

// None of these servers drops anything, so nothing may be compacted or fail.
func TestHonestCountsAreNotTakenForTruncation(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		input string
		count func(*mockmodel.Request) int
	}{
		"a fixed figure":            {prose(3000), func(*mockmodel.Request) int { return 100 }},
		"a thrifty tokenizer":       {prose(3000), func(r *mockmodel.Request) int { return sum(sizes(r)) * 4 / 5 }},
		"runs of one mark":          {strings.Repeat("=", 12_000), func(r *mockmodel.Request) int { return 1500 + sum(sizes(r)) - bytes.Count(r.Body, []byte("="))/64*15 }},
		"Russian":                   {strings.Repeat("быстрая лисица ", 500), func(r *mockmodel.Request) int { return sum(sizes(r)) - bytes.Count(r.Body, []byte("лисица")) }},
		"a round count":             {prose(3000), func(r *mockmodel.Request) int { return sum(sizes(r)) + 4096 - 480 - 2 - tokenize(prose(3000)) - 4 }},
		"a router's servers differ": {prose(900), func(r *mockmodel.Request) int { return sum(sizes(r)) * (98 + len(r.Messages)%4) / 100 }},
		"earlier reasoning is dropped": {prose(2500), func(r *mockmodel.Request) int {
			if r.Messages[len(r.Messages)-1].Role == "tool" {
				return sum(sizes(r)) + 5000
			}
			return sum(sizes(r))
		}},
	} {
		r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			a.Usage = mockmodel.Usage{Context: c.count(r), Output: 10}
			if name == "earlier reasoning is dropped" && r.Messages[len(r.Messages)-1].Role == "user" {
				a.Usage.Output = 5010
				a.Thinking("At length.")
				a.ToolCall("c", "look", "{}")
			}
			a.Text("ok")
		})
		turn := runtimetest.New(command(mockmodel.Chat, c.input))
		for range 4 {
			ended := r.finish(turn)
			if count(turn, (*eventsv1.Event).GetCompacted) > 0 {
				t.Errorf("%s: turn %d was compacted", name, turn.About.Turn)
			}
			turn = reply(turn, ended, &eventsv1.Started{Input: c.input})
		}
	}
}

func TestAnswerThatIsCutOff(t *testing.T) {
	for name, c := range map[string]struct {
		told, limit int
		usage       mockmodel.Usage
		completed   bool
		overflow    bool
	}{
		"by a window that is told":       {told: 3000, usage: mockmodel.Usage{Context: 2000, Output: 1000}, overflow: true},
		"by the window, called complete": {told: 3000, usage: mockmodel.Usage{Context: 2000, Output: 1000}, completed: true, overflow: true},
		"by a window that is not told":   {usage: mockmodel.Usage{Context: 4000, Output: 96}, overflow: true},
		"short of the limit":             {limit: 500, usage: mockmodel.Usage{Context: 5300, Output: 77}, overflow: true},
		"by the limit":                   {limit: 96, usage: mockmodel.Usage{Context: 4000, Output: 96}},
		"just short of the limit":        {limit: 2000, usage: mockmodel.Usage{Context: 500, Output: 1984}},
		"by the server's own limit":      {usage: mockmodel.Usage{Context: 3001, Output: 4096}},
		"in a window with room":          {told: 8192, usage: mockmodel.Usage{Context: 4000, Output: 96}},
	} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, func(t *testing.T, format string) {
				r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
					if a.Text("text"); r.Number == 2 {
						if a.Usage = c.usage; !c.completed {
							a.HitTokenLimit()
						}
					}
				}, func(p *config.Provider) { p.MaxOutputTokens = c.limit })
				r.server.TellWindow(c.told)
				turn := runtimetest.New(command(format, "one"))
				turn = reply(turn, r.finish(turn), command(format, "two"))
				_, err := r.Run(t.Context(), turn)
				if !c.overflow {
					wantError(t, err, "token limit")
				} else if err != nil || count(turn, (*eventsv1.Event).GetCompacted) != 1 || turn.Streamed() != "text" {
					t.Errorf("got %v, text %q and steps %v", err, turn.Streamed(), turn.Steps())
				}
			})
		})
	}
}

func TestResultsAreSizedByTheWindow(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ told, refusedAt, calls, room int }{
		"a large window":     {calls: 1, room: 48 << 10},
		"a small window":     {told: 4096, calls: 1, room: 3276},
		"shared by calls":    {told: 4096, calls: 4, room: 1228},
		"named in a refusal": {told: 131_072, refusedAt: 8192, calls: 1, room: 6552},
	} {
		r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if r.Number == 1 && c.refusedAt > 0 {
				a.Fail(http.StatusBadRequest, fmt.Sprint("This model's maximum prompt length is ", c.refusedAt))
			}
			mockmodel.Script(slices.Repeat(calls("look"), c.calls))(r, a)
		})
		r.server.TellWindow(c.told)
		r.during = func(context.Context, string) (tool.Result, error) { return tool.Result{Content: prose(50_000)}, nil }
		turn := runtimetest.New(command(mockmodel.Chat, "go"))
		if c.refusedAt > 0 {
			_, err := r.Run(t.Context(), turn)
			wantError(t, err, "context window")
			turn = reply(turn, failed, &eventsv1.Started{Input: "less"})
		}
		r.finish(turn)
		for i, result := range r.last().Results() {
			if r.runs["look"][i].Room != c.room || len(result) < c.room || len(result) > c.room+200 {
				t.Errorf("%s: the tool had room for %d bytes, and the model read %d; want %d", name, r.runs["look"][i].Room, len(result), c.room)
			}
		}
		if len(r.last().Results()) != c.calls {
			t.Errorf("%s: the model read %d results", name, len(r.last().Results()))
		}
	}
}
