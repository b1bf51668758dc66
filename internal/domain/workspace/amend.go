package workspace

import (
	"maps"
	"slices"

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

// ownChanges returns what a person's changes do to the own entries.
func (w *Workspace) ownChanges(written, removed []string) listing {
	own, changes, uploads := w.stored.own, listing{}, newTree()
	suspects := slices.Collect(maps.Keys(own.changes))
	for _, name := range written {
		uploads.put(w.staged.get(name))
		suspects = slices.AppendSeq(append(suspects, own.base.below(name)...), foldersOf(name))
	}
	// A file that the shared scope hides did not stop an upload, but cannot stay beside it.
	for _, name := range suspects {
		if exists(own.get(name)) && uploads.clash(name) != nil {
			changes[name] = w.gone(name)
		}
	}
	for _, name := range removed {
		changes[name] = w.gone(name)
	}
	maps.Insert(changes, uploads.all())
	if w.amendment.Running {
		return changes
	}
	for _, name := range slices.AppendSeq(slices.Concat(own.base.gone, suspects), maps.Keys(changes)) {
		file, changed := changes[name]
		if !changed {
			file = own.get(name)
		}
		if file.GetGone() && w.stored.scope.get(name) == nil {
			changes[name] = nil // It has nothing left to hide.
		}
	}
	return changes
}
