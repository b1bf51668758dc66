package model

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/houston/houston/internal/workspace"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/tool"
)

// maxResult is how many bytes of one result the model reads: about 12,000 tokens.
const maxResult = 48 << 10

// settle gives the open calls their results, in order. At the first that needs a person it stops,
// and returns all that need one.
func (l *loop) settle(ctx context.Context) (pending []*eventsv1.Interaction, err error) {
	for _, c := range l.transcript.open() {
		t, refusal := l.admit(c)
		var interaction *eventsv1.Interaction
		if refusal == nil {
			interaction, refusal = l.interaction(ctx, c, t)
		}
		switch {
		case interaction != nil:
			pending = append(pending, interaction)
		case len(pending) > 0:
		case refusal != nil:
			err = l.recordResult(c.ended(*refusal))
		default:
			err = l.perform(ctx, c, t)
		}
		if err != nil {
			return nil, err
		}
	}
	return pending, nil
}

// admit returns the tool for a call, or the result that it gets in place of running.
func (l *loop) admit(c *call) (t tool.Tool, refusal *tool.Result) {
	i := slices.IndexFunc(l.kit.Tools, func(t tool.Tool) bool { return t.Name == c.GetName() })
	if i >= 0 {
		t = l.kit.Tools[i]
	}
	switch _, wellFormed := arguments(c.ToolCall); {
	case c.started && !t.ReadOnly && !t.Idempotent:
		return t, &resultUnknown
	case c.started:
		return t, nil
	case c.verdict != nil:
		return t, c.verdict
	case i < 0:
		return t, new(tool.Errorf("Not started: this agent has no tool named %.80q.", c.GetName()))
	case !wellFormed:
		return t, new(tool.Errorf("Not started: the arguments are not a JSON object."))
	case l.transcript.mode.planning && !t.ReadOnly:
		return t, new(tool.Errorf("Not started: in plan mode only read-only tools run. Put this step in your plan."))
	}
	return t, nil
}

// perform stores a call's intent, runs it, and stores its result with what it did to the workspace.
func (l *loop) perform(ctx context.Context, c *call, t tool.Tool) error {
	if err := l.mayBegin(ctx); err != nil {
		return err
	}
	args, _ := arguments(c.ToolCall)
	if !c.started {
		intent := &eventsv1.ToolStarted{Id: c.GetLedgerId(), Name: c.GetName(), Args: args}
		if err := l.record(&eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: intent}}); err != nil {
			return err
		}
	}
	began := time.Now()
	result, err := runTool(ctx, t, tool.Call{ID: c.GetLedgerId(), Args: json.RawMessage(args)})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && t.ReadOnly:
		result = tool.Errorf("The call failed: %v", err)
	case err != nil:
		result = tool.Errorf("%s The cause: %v", resultUnknown.Content, err)
	}
	result.Content = l.fit(ctx, c, strings.ToValidUTF8(result.Content, "\uFFFD"))
	ended := c.ended(result)
	if ended.Changes, err = l.kit.Workspace.Commit(ctx); err != nil {
		return err
	}
	ended.Duration = durationpb.New(time.Since(began))
	return l.recordResult(ended)
}

// fit saves a large result as a file, and returns as much of it as the model may read.
func (l *loop) fit(ctx context.Context, c *call, content string) string {
	if len(content) <= maxResult {
		return content
	}
	path := workspace.OutputPath(l.turn.Info().MissionID, c.GetLedgerId())
	where := "All of it is in the workspace file " + path
	if err := l.kit.Workspace.Write(ctx, path, []byte(content)); err != nil {
		where = fmt.Sprintf("It could not be saved (%v)", err)
	}
	return fmt.Sprintf("[This output of %d bytes is clipped. %s]\n%s", len(content), where, clip(content, maxResult))
}

// clip keeps about size bytes of a text: its beginning and its end, where errors and totals are.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	head, tail := text[:size/2], text[len(text)-size/2:]
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, len(text)-len(head)-len(tail), tail), "")
}

func (l *loop) recordResult(ended *eventsv1.ToolEnded) error {
	if err := l.record(&eventsv1.Event{Body: &eventsv1.Event_ToolEnded{ToolEnded: ended}}); err != nil {
		return err
	}
	return l.announce(ended.GetChanges())
}

// announce gives clients a frame for the changes that a result has already made.
func (l *loop) announce(changes *eventsv1.FileChanges) error {
	if len(changes.GetCreated())+len(changes.GetModified()) == 0 {
		return nil
	}
	names := &eventsv1.FileChanges{Created: changes.GetCreated(), Modified: changes.GetModified()}
	return l.record(&eventsv1.Event{Body: &eventsv1.Event_FileChanges{FileChanges: names}})
}
