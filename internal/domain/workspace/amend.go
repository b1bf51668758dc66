package workspace

import (
	"maps"

	"github.com/houston/houston/internal/gen/workspacev1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Amendment is how an agent's files stand when a person changes them.
type Amendment struct {
	// Own and Shared are the manifests of the agent's own files and of its shared scope.
	Own, Shared *eventsv1.Blob
	// Shown says that the agent's workspace is shared, so the person sees that scope's files too.
	// Running says that a turn of the shared scope runs, which may write any path.
	Shown, Running bool
}

// Amend opens the files for a person's uploads and deletes, which are Write and Remove.
// Its Commit stores a manifest of the agent's own files.
func Amend(blobs Blobs, a Amendment) *Workspace {
	w := Over(blobs, Layers{Own: a.Own, Scope: a.Shared, Shared: true})
	w.amendment = &a
	return w
}

// contested reports whether an upload must be stored even if it seems to change nothing, in order
// to win over what a turn of the shared scope wrote or may write.
func (w *Workspace) contested(name string) bool {
	return w.amendment != nil && (w.amendment.Running || w.stored.covers(name))
}

// ownAfter returns the own entries after a person's changes.
func (w *Workspace) ownAfter(written, removed []string) listing {
	entries, uploads := maps.Clone(w.stored.own.files), newTree(len(written))
	for _, name := range written {
		uploads.put(w.staged.files[name])
	}
	// A file that the shared scope hides did not stop an upload, but cannot stay beside it.
	for name, file := range entries {
		if exists(file) && uploads.clash(name) != nil {
			entries[name] = w.gone(name)
		}
	}
	for _, name := range removed {
		entries[name] = w.gone(name)
	}
	maps.Copy(entries, uploads.files)
	maps.DeleteFunc(entries, func(name string, file *workspacev1.File) bool {
		return file.GetGone() && !w.amendment.Running && w.stored.scope.files[name] == nil
	})
	return entries
}
