package workspace

import (
	"bytes"
	"iter"

	"github.com/houston/houston/internal/gen/workspacev1"
)

// listing is files by path. Its entries are shared between listings, and never change.
type listing map[string]*workspacev1.File

// overlay is a listing that others share, and some changes to it. So making one costs only its changes.
type overlay struct {
	under listing
	// changes has nil for a path that was removed.
	changes listing
}

func (o overlay) get(name string) *workspacev1.File {
	if file, changed := o.changes[name]; changed {
		return file
	}
	return o.under[name]
}

// set removes the path if file is nil.
func (o overlay) set(name string, file *workspacev1.File) {
	if o.changes[name] = file; o.under[name] == file {
		delete(o.changes, name)
	}
}

func (o overlay) all() iter.Seq2[string, *workspacev1.File] {
	return func(yield func(string, *workspacev1.File) bool) {
		for name, file := range o.under {
			if _, changed := o.changes[name]; !changed && !yield(name, file) {
				return
			}
		}
		for name, file := range o.changes {
			if file != nil && !yield(name, file) {
				return
			}
		}
	}
}

// exists is false for no entry, and for one that is gone.
func exists(file *workspacev1.File) bool { return file != nil && !file.GetGone() }

func alike(a, b *workspacev1.File) bool {
	return bytes.Equal(a.GetSha256(), b.GetSha256()) && a.GetExecutable() == b.GetExecutable()
}

func sizeOf(file *workspacev1.File) int64 { return int64(file.GetContent().GetSize()) }

// foldersOf gives those that a clean path lies in, from the innermost.
func foldersOf(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := len(name) - 1; i > 0; i-- {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}
