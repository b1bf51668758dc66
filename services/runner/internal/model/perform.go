package model

import (
	"context"
	"encoding/json"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/tools/delegate"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// maxTogether bounds the calls that run at once, each of which may hold a large result.
const maxTogether = 32

// job is a call that is about to get its result.
type job struct {
	call *call
	tool tool.Tool
	// refusal, if set, is its result in place of running.
	refusal *tool.Result
	room    int
}

// runsAlone is true of a job whose effect, or wait, the calls before and after it must see in order.
func (j job) runsAlone() bool { return j.waits() || (j.refusal == nil && !j.tool.ReadOnly) }

func (j job) waits() bool { return j.refusal == nil && j.tool.Waits }

func (j job) delegates() bool { return j.waits() && j.tool.Name == delegate.Name }

func (j job) toolCall() tool.Call {
	return tool.Call{ID: j.call.GetLedgerId(), Args: json.RawMessage(j.call.sent.GetArgs()), Room: j.room, Began: j.call.began}
}

// done is what came of running a job.
type done struct {
	result tool.Result
	// took counts towards the turn's time limit, and so is 0 for a wait.
	took time.Duration
	// panicked is what the tool panicked with, which the turn's own goroutine must raise.
	panicked any
}

// perform runs jobs at the same time. It stores each intent before its call runs, and then the
// results in order, each with what it did to the workspace.
func (l *loop) perform(ctx context.Context, jobs []job) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	results := make([]chan done, len(jobs))
	for i, j := range jobs {
		if j.refusal != nil {
			continue
		}
		if err := l.intend(ctx, j.call); err != nil {
			return err
		}
		results[i] = make(chan done, 1)
		running.Go(func() { results[i] <- j.run(ctx) })
	}
	for i, j := range jobs {
		var err error
		if j.refusal != nil {
			err = l.recordResult(j.call.ended(*j.refusal))
		} else {
			err = l.complete(ctx, j, <-results[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loop) intend(ctx context.Context, c *call) error {
	if err := l.mayBegin(ctx); err != nil || c.started {
		return err
	}
	started := &eventsv1.ToolStarted{Id: c.GetLedgerId(), Name: c.GetName(), Args: c.sent.GetArgs()}
	return l.record(&eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: started}})
}

func (j job) run(ctx context.Context) (d done) {
	began := time.Now()
	defer func() {
		if d.took, d.panicked = time.Since(began), recover(); d.panicked != nil {
			slog.Error("a tool panicked", "stack", string(debug.Stack()))
		}
	}()
	result, err := runTool(ctx, j.tool, j.toolCall())
	switch {
	case err != nil && j.tool.ReadOnly:
		result = tool.Errorf("The call failed: %v", err)
	case err != nil:
		result = unknownFor(err)
	}
	return done{result: result}
}

func unknownFor(cause error) tool.Result {
	return tool.Errorf("%s The cause: %v", resultUnknown.Content, cause)
}

func (l *loop) complete(ctx context.Context, j job, d done) (err error) {
	if d.panicked != nil {
		panic(d.panicked)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	d.result.Content = l.fit(ctx, j.call, strings.ToValidUTF8(d.result.Content, "\uFFFD"), j.room)
	ended := j.call.ended(d.result)
	if err := l.keep(ctx, ended, d.result.Files); err != nil {
		return err
	}
	if ended.Changes, err = l.kit.Workspace.Commit(ctx); err != nil {
		return err
	}
	if d.took > 0 {
		ended.Duration = durationpb.New(d.took)
	}
	return l.recordResult(ended)
}
