package model

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/remote"
	"github.com/houston/houston/services/runner/internal/tools/delegate"
	"github.com/houston/houston/services/runner/internal/tools/files"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// box gives a turn the real workspace, and whichever tools a test wants.
type box struct {
	tools func(*workspace.Workspace) []tool.Tool
	send  func(ctx context.Context, agent, messageID, input string) (remote.Task, error)
	// broken keeps it from opening.
	broken error
}

func (b box) Open(_ context.Context, turn runtimes.Turn) (*tool.Kit, error) {
	if b.broken != nil {
		return nil, b.broken
	}
	ws := workspace.Resume(turn, turn.Info().Command, turn.Recorded())
	kit := &tool.Kit{Workspace: ws, Send: b.send, Close: func() {}, Briefing: func(ctx context.Context) (string, error) {
		notes, notesErr := files.Notes(ctx, ws)
		skills, skillsErr := files.SkillIndex(ctx, ws)
		return notes + skills, errors.Join(notesErr, skillsErr)
	}}
	if b.tools != nil {
		kit.Tools = b.tools(ws)
	}
	if command := turn.Info().Command; len(command.GetDelegates()) > 0 {
		kit.Tools = append(kit.Tools, delegate.New(command))
	}
	return kit, nil
}

// rig is a runtime whose agents have the file tools, and three that count their runs:
// send is unsafe, set is idempotent and look is read-only.
type rig struct {
	*Runtime
	t      *testing.T
	server *mockmodel.Server
	// during, if set, is the work of the counting tools.
	during func(ctx context.Context, name string) (tool.Result, error)
	// without names a tool that has gone.
	without string

	mu       sync.Mutex
	runs     map[string][]tool.Call
	requests []*mockmodel.Request
}

func newRig(t *testing.T, handler mockmodel.Handler, options ...func(*config.Provider)) *rig {
	r := &rig{t: t, runs: map[string][]tool.Call{}}
	r.Runtime, r.server = serve(t, func(request *mockmodel.Request, a *mockmodel.Answer) {
		r.mu.Lock()
		r.requests = append(r.requests, request)
		r.mu.Unlock()
		handler(request, a)
	}, options...)
	r.toolbox = box{tools: func(ws *workspace.Workspace) []tool.Tool {
		tools := slices.Concat(files.Tools(ws), files.NoteTools(ws), []tool.Tool{
			tool.Ask, r.counting(tool.Tool{Name: "send"}), r.counting(tool.Tool{Name: "set", Idempotent: true}), r.counting(tool.Tool{Name: "look", ReadOnly: true}),
		})
		return slices.DeleteFunc(tools, func(t tool.Tool) bool { return t.Name == r.without })
	}}
	return r
}

func (r *rig) counting(t tool.Tool) tool.Tool {
	t.Schema = json.RawMessage(`{"type":"object"}`)
	t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
		r.mu.Lock()
		r.runs[t.Name] = append(r.runs[t.Name], call)
		r.mu.Unlock()
		if r.during != nil {
			return r.during(ctx, t.Name)
		}
		return tool.Result{Content: t.Name + " done"}, nil
	}
	return t
}

func (r *rig) seen() []*mockmodel.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *rig) last() *mockmodel.Request { return r.seen()[len(r.seen())-1] }

// finish runs a turn that must complete.
func (r *rig) finish(turn *runtimetest.Turn) *eventsv1.Ended {
	r.t.Helper()
	outcome, err := r.Run(r.t.Context(), turn)
	if err != nil {
		r.t.Fatal(err)
	}
	wantSameFromTheStart(r.t, turn)
	return &eventsv1.Ended{Status: eventsv1.Status_STATUS_COMPLETED, Result: outcome.Result, Pending: outcome.Pending}
}

// wantResults checks how each result in the model's last request begins.
func (r *rig) wantResults(want ...string) {
	r.t.Helper()
	if got := r.last().Results(); !slices.EqualFunc(got, want, strings.HasPrefix) {
		r.t.Errorf("got results %.200q, want %q", got, want)
	}
}

// wantGrowth checks that each request began with the one before it, byte for byte.
func (r *rig) wantGrowth() {
	r.t.Helper()
	var before []json.RawMessage
	for _, request := range r.seen() {
		var body struct{ Messages, Input []json.RawMessage }
		if err := json.Unmarshal(request.Body, &body); err != nil {
			r.t.Fatal(err)
		}
		now := slices.Concat(body.Messages, body.Input)
		if len(now) < len(before) || !slices.EqualFunc(now[:len(before)], before, slices.Equal) {
			r.t.Errorf("request %d does not extend the one before:\n%s\n%s", request.Number, before, now)
		}
		before = now
	}
}

// calls is one step of a script. Each is a tool's name, and perhaps a space and the arguments.
func calls(each ...string) (step []mockmodel.ToolCall) {
	for _, call := range each {
		name, args, _ := strings.Cut(call, " ")
		step = append(step, mockmodel.ToolCall{Name: name, Args: args})
	}
	return step
}

// reply returns the next turn, with the same settings and the workspace as this one left it.
func reply(turn *runtimetest.Turn, ended *eventsv1.Ended, message *eventsv1.Started) *runtimetest.Turn {
	if message.Settings == nil {
		message.Settings = turn.About.Command.GetSettings()
	}
	message.Workspace = workspace.Current(turn.About.Command, turn.Steps())
	return turn.FollowUp(ended, message)
}

var (
	canceled = &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED}
	failed   = &eventsv1.Ended{Status: eventsv1.Status_STATUS_FAILED}
	errDied  = errors.New("the runner died")
)

// mortal is a turn whose runner dies at a point: 0 is just before its first step is stored,
// 1 just after, 2 just before the second, and so on.
type mortal struct {
	*runtimetest.Turn
	left int
}

func (m *mortal) Record(step *eventsv1.Event) error {
	if m.left -= 2; m.left >= -1 {
		if err := m.Turn.Record(step); err != nil || m.left >= 0 {
			return err
		}
	}
	m.Break(errDied)
	return errDied
}

func (m *mortal) RecordSoon(step *eventsv1.Event) error { return m.Record(step) }

// die runs a turn up to a point, and reports whether the turn lasted that long.
func (r *rig) die(turn *runtimetest.Turn, point int) bool {
	r.t.Helper()
	_, err := r.Run(r.t.Context(), &mortal{Turn: turn, left: point})
	if err != nil && !errors.Is(err, errDied) {
		r.t.Fatalf("at point %d: %v", point, err)
	}
	return err != nil
}

// inDoubt names the tool whose intent is the turn's last step, if one's is.
func inDoubt(turn *runtimetest.Turn) string {
	if steps := turn.Steps(); len(steps) > 0 {
		return steps[len(steps)-1].GetToolStarted().GetName()
	}
	return ""
}

func count[T comparable](turn *runtimetest.Turn, body func(*eventsv1.Event) T) (n int) {
	var none T
	for _, step := range turn.Steps() {
		if body(step) != none {
			n++
		}
	}
	return n
}
