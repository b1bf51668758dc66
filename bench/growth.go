package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// A growth compares the cost of one more operation at two sizes, of which one is ten times the other.
type growth struct {
	*separate
	caller *client.Client
	model  *bareModel
}

// bareModel counts a request's bytes and does not parse them, so that its own time stays out of the figures.
type bareModel struct {
	// call gives the tool and arguments of the next reply, or "" for an answer.
	call     atomic.Pointer[func() (tool, args string)]
	received atomic.Int64
}

func (m *bareModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A request that is cut short fails its turn.
	if !strings.HasSuffix(r.URL.Path, "/messages") {
		http.NotFound(w, r)
		return
	}
	m.received.Add(int64(len(body)))
	block, stop := `{"type":"text","text":"`+result+`"}`, "end_turn"
	if call := m.call.Load(); call != nil && !strings.Contains(string(body[max(len(body)-2000, 0):]), "Summarize the record above") {
		if tool, args := (*call)(); tool != "" {
			block, stop = fmt.Sprintf(`{"type":"tool_use","id":"call","name":%q,"input":%s}`, tool, args), "tool_use"
		}
	}
	for _, event := range []string{
		fmt.Sprintf(`{"type":"message_start","message":{"role":"assistant","usage":{"input_tokens":%d}}}`, len(body)/4),
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`, `{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":20}}`, `{"type":"message_stop"}`,
	} {
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// grown starts `houston serve`. Its provider "whole" never needs a summary, and "small" needs one at about 12 kB.
func (c *scaleCommand) grown(ctx context.Context, l *lab) (*growth, error) {
	g := &growth{model: &bareModel{}}
	server := httptest.NewServer(g.model)
	context.AfterFunc(ctx, server.Close)
	var err error
	g.separate, err = c.serve(ctx, l, fmt.Sprintf(`providers:
  whole: {kind: anthropic, baseUrl: %[1]q, contextWindow: 1000000}
  small: {kind: anthropic, baseUrl: %[1]q, contextWindow: 4096}
programs: {cat: {command: [/bin/cat]}}
`, server.URL))
	if err != nil {
		return nil, err
	}
	g.caller = &client.Client{URL: g.url, Token: g.credentials.AccountToken, HTTP: web}
	return g, nil
}

func (g *growth) newAgent(ctx context.Context, settings *eventsv1.Settings) (string, error) {
	if err := g.createAgents(ctx, g.runner, 1, settings); err != nil {
		return "", err
	}
	return g.agents[len(g.agents)-1].ID, nil
}

func onProvider(name string, tools ...string) *eventsv1.Settings {
	return &eventsv1.Settings{Provider: name, Model: "any", Tools: tools, Limits: &eventsv1.Limits{Steps: 100_000, Tokens: 4_000_000_000}}
}

// spent is what some operations took in all.
type spent struct {
	count, sent     int64
	wall, processor time.Duration
}

// measure adds what run takes, which does so many operations.
func (g *growth) measure(sum *spent, count int, run func() error) error {
	sent, processor, began := g.model.received.Load(), g.runner.runTime(), time.Now()
	err := run()
	sum.wall, sum.processor = sum.wall+time.Since(began), sum.processor+g.runner.runTime()-processor
	sum.count, sum.sent = sum.count+int64(count), sum.sent+g.model.received.Load()-sent
	return err
}

// runTime is [process.processorTime] to the nanosecond, but for threads that have ended. It is 0 off Linux.
func (p *process) runTime() (sum time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.cmd.Process.Pid))
	for _, thread := range threads {
		var ran time.Duration
		stat, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(stat), &ran)
		sum += ran
	}
	return sum
}

func reportGrowth(what string, sizes [2]int, sums [2]spent) {
	var wall, processor, sent [2]float64
	for i, sum := range sums {
		each := float64(sum.count)
		wall[i], processor[i], sent[i] = sum.wall.Seconds()*1000/each, sum.processor.Seconds()*1000/each, float64(sum.sent)/1000/each
	}
	fmt.Printf("%s, at %d and %d: %.2f and %.2f ms (%.2f times), of the processor %.2f and %.2f ms (%.2f times); %.0f and %.0f kB to the model\n",
		what, sizes[0], sizes[1], wall[0], wall[1], wall[1]/wall[0], processor[0], processor[1], processor[1]/processor[0], sent[0], sent[1])
}

// sideBySide grows two things to their sizes, and times so many steps of each around those, in turns.
func (g *growth) sideBySide(what string, sizes [2]int, timed int, step func(side, n int) error) error {
	var sums [2]spent
	for side, size := range sizes {
		for n := range size - timed/2 {
			if err := step(side, n); err != nil {
				return err
			}
		}
	}
	for i := range 2 * timed {
		side := i % 2
		if err := g.measure(&sums[side], 1, func() error { return step(side, sizes[side]-timed/2+i/2) }); err != nil {
			return err
		}
	}
	reportGrowth(what, sizes, sums)
	return nil
}

func (g *growth) await(ctx context.Context, agent string, mission api.Mission, err error) error {
	if err == nil {
		mission, err = g.caller.Wait(ctx, agent, mission.ID)
	}
	if err == nil && mission.Status != api.Completed {
		err = fmt.Errorf("the mission is %s: %s", mission.Status, mission.Error)
	}
	return err
}

func (c *scaleCommand) tenfold(size int) [2]int { return [2]int{c.scaled(size), 10 * c.scaled(size)} }

// turns times a follow-up in a short conversation and in a long one.
func (c *scaleCommand) turns(ctx context.Context, l *lab) error {
	g, err := c.grown(ctx, l)
	if err != nil {
		return err
	}
	for _, kind := range []struct {
		what     string
		settings *eventsv1.Settings
	}{
		{"a model's turn, with summaries", onProvider("small", "none")},
		{"a model's turn, with none", onProvider("whole", "none")},
		{"a program's turn", &eventsv1.Settings{Program: "cat"}},
	} {
		agent, err := g.newAgent(ctx, kind.settings)
		if err != nil {
			return err
		}
		var missions [2]api.Mission
		said := strings.Repeat("Go on with it. ", 20)
		err = g.sideBySide(kind.what, c.tenfold(c.Turns), c.scaled(40), func(side, n int) (err error) {
			if n == 0 {
				missions[side], err = g.caller.Start(ctx, agent, api.StartRequest{Input: said}, "")
			} else {
				_, err = g.caller.Reply(ctx, agent, missions[side].ID, api.MessageRequest{Input: said}, "")
			}
			return g.await(ctx, agent, missions[side], err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// calls times a short turn and a long one, each of whose steps calls a tool.
func (c *scaleCommand) calls(ctx context.Context, l *lab) error {
	g, err := c.grown(ctx, l)
	if err != nil {
		return err
	}
	write := func(n int) (string, string) {
		return "write_file", fmt.Sprintf(`{"path":"reports/%d.md","content":"%d"}`, n, n)
	}
	sleep := func(int) (string, string) { return "sleep", `{"seconds":0.02}` }
	for _, kind := range []struct {
		what     string
		settings *eventsv1.Settings
		size     int
		call     func(n int) (tool, args string)
	}{
		{"write_file, with summaries", onProvider("small", "files"), 100, write},
		{"write_file, with none", onProvider("whole", "files"), 100, write},
		{"a sleep of 20 ms, with summaries", onProvider("small", "time"), 50, sleep},
	} {
		agent, err := g.newAgent(ctx, kind.settings)
		if err != nil {
			return err
		}
		var sums [2]spent
		sizes := c.tenfold(kind.size)
		for _, side := range []int{0, 0, 1, 0, 0} {
			var made atomic.Int64
			g.model.call.Store(new(func() (string, string) {
				if n := int(made.Add(1)); n <= sizes[side] {
					return kind.call(n)
				}
				return "", ""
			}))
			err := g.measure(&sums[side], sizes[side], func() error {
				mission, err := g.caller.Start(ctx, agent, api.StartRequest{Input: input}, "")
				return g.await(ctx, agent, mission, err)
			})
			if err != nil || int(made.Load()) != sizes[side]+1 {
				return errors.Join(err, fmt.Errorf("the model was asked %d times for %d calls", made.Load(), sizes[side]))
			}
		}
		reportGrowth(kind.what, sizes, sums)
	}
	return nil
}

// uploads times a change of an agent that has few files, and of one that has many.
func (c *scaleCommand) uploads(ctx context.Context, l *lab) error {
	g, err := c.grown(ctx, l)
	var agents [2]string
	for i := 0; i < len(agents) && err == nil; i++ {
		agents[i], err = g.newAgent(ctx, onProvider("whole"))
	}
	if err != nil {
		return err
	}
	// The timed uploads are as many as two new lists of all files take.
	sizes, path := c.tenfold(700), func(n int) string { return fmt.Sprintf("reports/2026/report-%05d.md", n) }
	err = g.sideBySide("an upload", sizes, c.scaled(258), func(side, n int) error {
		_, err := g.caller.Upload(ctx, agents[side], path(n), []byte(path(n)))
		return err
	})
	var turns, deletes [2]spent
	for i := 0; i < c.scaled(100) && err == nil; i++ {
		err = g.measure(&turns[i%2], 1, func() error {
			mission, err := g.caller.Start(ctx, agents[i%2], api.StartRequest{Input: input}, "")
			return g.await(ctx, agents[i%2], mission, err)
		})
	}
	for side := range agents { // Not in turns, since a delete's work goes on after its answer.
		for n := 0; n < c.scaled(258) && err == nil; n++ {
			err = g.measure(&deletes[side], 1, func() error { return g.caller.DeleteFile(ctx, agents[side], path(n)) })
		}
	}
	if err == nil {
		reportGrowth("a mission of an agent with files", sizes, turns)
		reportGrowth("a delete", sizes, deletes)
	}
	return err
}
