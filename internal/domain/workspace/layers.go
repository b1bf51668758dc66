package workspace

import (
	"context"
	"maps"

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
	entry := s.scope.files[name]
	return entry != nil && (!s.shared || entry.GetRevision() >= s.own.files[name].GetRevision())
}

// merge returns the files that show, and whether an own file does not since it clashes with the scope's.
func (s *stack) merge() (merged *tree, clashes bool) {
	merged = newTree(max(len(s.own.files), len(s.scope.files)))
	for name, file := range s.scope.files {
		if exists(file) && s.covers(name) {
			merged.put(file)
		}
	}
	for name, file := range s.own.files {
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

// scopeAfter returns the scope's entries after a turn's changes. It leaves void ones to [Prune],
// since two manifests of a turn must differ only in what that turn changed.
func (w *Workspace) scopeAfter(written, removed []string) listing {
	entries := maps.Clone(w.stored.scope.files)
	entries.change(w.staged.files.pick(written), removed)
	for _, name := range removed {
		if exists(w.stored.own.files[name]) {
			entries[name] = w.gone(name)
		}
	}
	return entries
}
