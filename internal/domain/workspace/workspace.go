// Package workspace keeps an agent's files as immutable blobs under manifests: one of the agent's
// own files, which people change, and over it one for each scope, which turns change.
//
// Changes are staged, and Commit stores a new manifest for them. They happen only when the event
// that names that manifest is appended, so a crash before then has changed nothing.
package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/houston/houston/internal/gen/workspacev1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Blobs stores bytes. A runtime's turn is one.
type Blobs interface {
	PutBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error)
	GetBlob(ctx context.Context, blob *eventsv1.Blob) ([]byte, error)
}

// File describes a file.
type File struct {
	Path       string
	Size       int64
	SHA256     [sha256.Size]byte
	Executable bool
	// MissionID is set on a file that is erased with a mission: an attachment, a fork's copy, or a tool's saved result.
	MissionID string
}

// Mode is the permissions that a copy of the file gets.
func (f File) Mode() fs.FileMode {
	if f.Executable {
		return 0o755
	}
	return 0o644
}

// Workspace is one writer's view of an agent's files. It is safe for concurrent use.
type Workspace struct {
	blobs  Blobs
	layers Layers
	// amendment is set if the changes are a person's, and so go to the own files.
	amendment *Amendment
	// attachments are those of the turn whose workspace this is.
	attachments []*eventsv1.Attachment

	mu sync.Mutex
	// stored is the last manifests, and staged the files now. Both are nil until first needed.
	stored *stack
	staged *tree
	// clashes says that an own file is hidden only by a clash, which a commit may end.
	clashes bool
	// listed is the paths that commits have named.
	listed map[string]bool
}

// At returns the files of one manifest alone; with none it is empty.
// It reads nothing until a file is asked for. A turn should use [Resume].
func At(blobs Blobs, manifest *eventsv1.Blob) *Workspace {
	return Over(blobs, Layers{Scope: manifest})
}

// with calls use on the staged files, under the lock.
func (w *Workspace) with(ctx context.Context, use func(*tree) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stored == nil {
		stored, err := readStack(ctx, w.blobs, w.layers)
		if err != nil {
			return err
		}
		w.stored = stored
	}
	if w.staged == nil {
		shown := *w.stored
		if w.amendment != nil && !w.amendment.Shown {
			shown.scope = &version{}
		}
		w.staged, w.clashes = shown.merge()
		w.staged.was = listing{}
	}
	return use(w.staged)
}

// List returns every file, in the order of their paths.
func (w *Workspace) List(ctx context.Context) ([]File, error) {
	return w.ListFunc(ctx, func(string) bool { return true })
}

// ListFunc is [Workspace.List] for the paths that are wanted.
func (w *Workspace) ListFunc(ctx context.Context, wanted func(path string) bool) ([]File, error) {
	var files []File
	err := w.with(ctx, func(t *tree) error {
		for name, file := range t.all() {
			if wanted(name) {
				files = append(files, describe(file))
			}
		}
		return nil
	})
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// Stat describes one file.
func (w *Workspace) Stat(ctx context.Context, name string) (File, error) {
	file, err := w.find(ctx, name)
	return describe(file), err
}

func describe(file *workspacev1.File) File {
	described := File{Path: file.GetPath(), Size: sizeOf(file), Executable: file.GetExecutable(), MissionID: file.GetMissionId()}
	if mission, saved := OutputOwner(file.GetPath()); saved && described.MissionID == "" {
		described.MissionID = mission
	}
	copy(described.SHA256[:], file.GetSha256())
	return described
}

// Read returns a file's content.
func (w *Workspace) Read(ctx context.Context, name string) ([]byte, error) {
	var content bytes.Buffer
	err := w.Copy(ctx, &content, name)
	return content.Bytes(), err
}

// Copy writes a file's content, a chunk at a time. An attachment whose mission is erased meanwhile is [ErrNotFound].
func (w *Workspace) Copy(ctx context.Context, to io.Writer, name string) error {
	file, err := w.find(ctx, name)
	if err != nil {
		return err
	}
	for _, chunk := range file.GetContent().GetChunks() {
		data, err := w.blobs.GetBlob(ctx, &eventsv1.Blob{Chunks: []*eventsv1.Chunk{chunk}})
		if w.wasErased(file, err) {
			return w.forget(ctx, file)
		} else if err != nil {
			return fmt.Errorf("reading a file of the workspace: %w", err)
		}
		if _, err := to.Write(data); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) find(ctx context.Context, name string) (file *workspacev1.File, err error) {
	if name, err = Clean(name); err != nil {
		return nil, err
	}
	err = w.with(ctx, func(t *tree) error {
		if file = t.get(name); file == nil {
			return fmt.Errorf("%w: %q", ErrNotFound, name)
		}
		return nil
	})
	return file, err
}

// Write makes or replaces a file. One that was executable stays so.
func (w *Workspace) Write(ctx context.Context, name string, data []byte) error {
	name, err := Clean(name)
	if err != nil {
		return err
	}
	return w.with(ctx, func(t *tree) error {
		if err := t.admit(name, int64(len(data))); err != nil {
			return err
		}
		old := t.get(name)
		file := w.newFile(name, data, old.GetExecutable())
		if alike(file, old) && old.GetMissionId() == "" && !w.contested(name) {
			return nil
		}
		// The layers are swept apart, so only a person's file may have an own file's chunks.
		if own := w.stored.own.get(name); w.amendment != nil && alike(file, own) {
			file.Content = own.GetContent()
		} else if err := w.store(ctx, file, data); err != nil {
			return err
		}
		t.put(file)
		return nil
	})
}

// newFile's content has only its size until it is stored.
func (w *Workspace) newFile(name string, data []byte, executable bool) *workspacev1.File {
	hash := sha256.Sum256(data)
	return &workspacev1.File{
		Path: name, Revision: w.revision(name), Sha256: hash[:], Executable: executable, Content: &eventsv1.Blob{Size: uint64(len(data))},
	}
}

// gone returns the entry for a file that is deleted now.
func (w *Workspace) gone(name string) *workspacev1.File {
	return &workspacev1.File{Path: name, Revision: w.revision(name), Gone: true}
}

// revision is that of an entry which is written now.
func (w *Workspace) revision(name string) uint64 {
	under := w.stored.own.get(name).GetRevision()
	if w.amendment == nil {
		return under
	}
	return max(under, w.stored.scope.get(name).GetRevision()) + 1
}

func (w *Workspace) store(ctx context.Context, file *workspacev1.File, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	blob, err := w.blobs.PutBlob(ctx, data)
	file.Content.Chunks = blob.GetChunks()
	return err
}

// Remove deletes a file.
func (w *Workspace) Remove(ctx context.Context, name string) error {
	file, err := w.find(ctx, name)
	if err != nil {
		return err
	}
	return w.with(ctx, func(t *tree) error {
		t.remove(file.GetPath())
		return nil
	})
}

// Commit stores a manifest and returns what changed since the last, or nil if nothing did.
// The changes name no removed file, and over all commits at most [MaxListed] different ones.
func (w *Workspace) Commit(ctx context.Context) (*eventsv1.FileChanges, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.staged == nil {
		return nil, nil
	}
	written, removed := w.staged.changed()
	if len(written)+len(removed) == 0 {
		return nil, nil
	}
	layer, entries := &w.stored.scope, w.scopeChanges
	if w.amendment != nil {
		layer, entries = &w.stored.own, w.ownChanges
	}
	next, manifest, err := (*layer).next(ctx, w.blobs, entries(written, removed))
	if err != nil {
		return nil, err
	}
	changes := &eventsv1.FileChanges{Workspace: manifest}
	for _, name := range written {
		if !w.listed[name] && len(w.listed) >= MaxListed {
			continue
		}
		w.listed[name] = true
		if w.staged.was[name] == nil {
			changes.Created = append(changes.Created, name)
		} else {
			changes.Modified = append(changes.Modified, name)
		}
	}
	*layer, w.staged.was = next, listing{}
	if w.clashes {
		w.staged = nil // The next use shows what a later reader would see.
	}
	return changes, nil
}
