package workspace

import (
	"context"

	"github.com/houston/houston/internal/gen/workspacev1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Layers are the manifests of the agent's own files and, over them, of a scope. Either may be nil.
type Layers struct {
	Own, Scope *eventsv1.Blob
	// Shared says that the scope is the shared one, where a person's later change of a path wins.
	Shared bool
}

// Over returns the files that a scope's turns see. Its Commit stores a manifest of the scope.
// It reads nothing until a file is asked for. A turn should use [Resume].
func Over(blobs Blobs, layers Layers) *Workspace {
	return &Workspace{blobs: blobs, layers: layers, listed: map[string]bool{}}
}

// stack is [Layers], read.
type stack struct {
	own, scope *version
	shared     bool
}

func readStack(ctx context.Context, blobs Blobs, layers Layers) (*stack, error) {
	own, err := readVersion(ctx, blobs, layers.Own)
	if err != nil {
		return nil, err
	}
	scope, err := readVersion(ctx, blobs, layers.Scope)
	if err != nil {
		return nil, err
	}
	return &stack{own: own, scope: scope, shared: layers.Shared}, nil
}

// covers reports whether the scope has an entry for a path that is not void.
func (s *stack) covers(name string) bool {
	entry := s.scope.get(name)
	return entry != nil && (!s.shared || entry.GetRevision() >= s.own.get(name).GetRevision())
}

// top is the entry that decides what a path has.
func (s *stack) top(name string) *workspacev1.File {
	if s.covers(name) {
		return s.scope.get(name)
	}
	return s.own.get(name)
}

// merge returns the files that show, and whether an own file does not since it clashes with the scope's.
// Unless one does, that takes only as long as the layers differ from their bases.
func (s *stack) merge() (merged *tree, clashes bool) {
	root := s.root()
	if root == nil {
		return s.mergeAll()
	}
	merged = root.branch()
	differences := []listing{s.own.changes, s.scope.changes}
	for _, changes := range differences {
		for name := range changes {
			merged.remove(name)
		}
	}
	for _, changes := range differences {
		for name := range changes {
			if file := s.top(name); exists(file) {
				if merged.clash(name) != nil {
					return s.mergeAll()
				}
				merged.put(file)
			}
		}
	}
	return merged, false
}

// mergeAll is [stack.merge] that looks at every file.
func (s *stack) mergeAll() (merged *tree, clashes bool) {
	merged = newTree()
	for name, file := range s.scope.all() {
		if exists(file) && s.covers(name) {
			merged.put(file)
		}
	}
	for name, file := range s.own.all() {
		switch {
		case !exists(file) || s.covers(name):
		case merged.clash(name) != nil:
			clashes = true
		default:
			merged.put(file)
		}
	}
	return merged, clashes
}

// scopeChanges returns what a turn's changes do to the scope's entries. It leaves void ones to [Prune],
// since two manifests of a turn must differ only in what that turn changed.
func (w *Workspace) scopeChanges(written, removed []string) listing {
	changes := listing{}
	for _, name := range written {
		changes[name] = w.staged.get(name)
	}
	for _, name := range removed {
		if changes[name] = nil; exists(w.stored.own.get(name)) {
			changes[name] = w.gone(name)
		}
	}
	return changes
}
