// Package tool says what a tool is. The tools themselves are in the folders beside it,
// and the model loop runs them.
package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/remote"
)

// A Tool is something that a model can call. A call runs after its intent is stored:
// a read-only one perhaps beside other read-only ones, and any other alone.
type Tool struct {
	// Name is unique among an agent's tools: up to 64 letters, digits, _ and -.
	Name string
	// Alias is the name as an MCP server spells it, which Name may have had to mend.
	Alias string
	// Group is that of a built-in tool, or the name of its MCP server.
	Group       string
	Description string
	// Schema is the JSON Schema of the arguments, which are an object.
	Schema json.RawMessage
	// ReadOnly tools change nothing, and are the only ones that plan mode runs.
	ReadOnly bool
	// Idempotent tools may run again when a crash hid the outcome of a call.
	// ReadOnly implies it.
	Idempotent bool
	// Waits says that Run has no effect, and only tells in [Result.Wait] what the turn is to be suspended for.
	Waits bool
	// Run stops when ctx ends. An error means that the call may or may not have
	// taken effect; a failure whose outcome is known is a Result with IsError.
	// The model reads both, so neither may hold a secret.
	Run func(ctx context.Context, call Call) (Result, error)
}

// Names are what an agent's approvals can know the tool by.
func (t Tool) Names() approvals.Tool {
	return approvals.Tool{Name: t.Name, Alias: t.Alias, Group: t.Group}
}

// Matches reports whether an entry of an agent's approvals names the tool.
func (t Tool) Matches(entry string) bool { return t.Names().NamedBy(entry) }

// A Call is one use of a tool.
type Call struct {
	// ID is unique, and the same on every attempt.
	ID string
	// Args is a JSON object.
	Args json.RawMessage
	// Room is how many bytes of the result the model will read, which depends on its window.
	// A tool that can give its result in parts keeps each within it. 0 sets no bound.
	Room int
	// Began is when the call's intent was stored, perhaps by an earlier attempt.
	Began time.Time
}

// A Result is what the model is told about a call.
type Result struct {
	Content string
	IsError bool
	// Files are images and PDFs for the model to look at.
	Files []File
	// Wait stands in place of all those, if the tool [Tool.Waits].
	Wait *eventsv1.Wait
}

// A File comes with a result.
type File struct {
	// Path is where it is in the workspace, if it is.
	Path string
	Data []byte
}

// Errorf returns the result of a call that is known to have failed.
func Errorf(format string, args ...any) Result {
	return Result{Content: fmt.Sprintf(format, args...), IsError: true}
}

// A Box equips turns.
type Box interface {
	Open(ctx context.Context, turn runtimes.Turn) (*Kit, error)
}

// A Kit is what one attempt at a turn works with.
type Kit struct {
	// Tools depend on the agent's settings and never on the mode, so that the prompt stays cached.
	Tools     []Tool
	Workspace Workspace
	// Briefing returns the agent's notes and its index of skills, or "".
	Briefing func(ctx context.Context) (string, error)
	// Send gives work to a remote agent. An error means that it may or may not have arrived.
	Send  func(ctx context.Context, agent, messageID, input string) (remote.Task, error)
	Close func()
}

// Workspace is what the model loop needs of the files that tools work on.
type Workspace interface {
	Write(ctx context.Context, path string, data []byte) error
	// Commit returns what changed since the last commit, or nil.
	Commit(ctx context.Context) (*eventsv1.FileChanges, error)
}
