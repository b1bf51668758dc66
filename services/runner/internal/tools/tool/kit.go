package tool

import (
	"context"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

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
	Close    func()
}

// Workspace is what the model loop needs of the files that tools work on.
type Workspace interface {
	Write(ctx context.Context, path string, data []byte) error
	// Commit returns what changed since the last commit, or nil.
	Commit(ctx context.Context) (*eventsv1.FileChanges, error)
}
