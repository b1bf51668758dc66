package workspace

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/houston/houston/internal/gen/workspacev1"
)

// listing is files by path. Its entries are shared between listings, and never change.
type listing map[string]*workspacev1.File

// since returns the paths that differ from an earlier listing, in order.
func (l listing) since(earlier listing) (written, removed []string) {
	for name, file := range l {
		if earlier[name] != file {
			written = append(written, name)
		}
	}
	for name := range earlier {
		if l[name] == nil {
			removed = append(removed, name)
		}
	}
	slices.Sort(written)
	slices.Sort(removed)
	return written, removed
}

func (l listing) change(written []*workspacev1.File, removed []string) {
	for _, name := range removed {
		delete(l, name)
	}
	for _, file := range written {
		l[file.GetPath()] = file
	}
}

// exists is false for no entry, and for one that is gone.
func exists(file *workspacev1.File) bool { return file != nil && !file.GetGone() }

func alike(a, b *workspacev1.File) bool {
	return bytes.Equal(a.GetSha256(), b.GetSha256()) && a.GetExecutable() == b.GetExecutable()
}

func sizeOf(file *workspacev1.File) int64 { return int64(file.GetContent().GetSize()) }

// tree is a listing that a file system could hold. It admits nothing that goes over the limits,
// but two layers may be over them from the start.
type tree struct {
	files listing
	// folders counts the files below each.
	folders map[string]int
	size    int64
	// formerFiles and formerSize are those of the tree that this one replaces. It may be as large.
	formerFiles int
	formerSize  int64
}

func newTree(capacity int) *tree {
	return &tree{files: make(listing, capacity), folders: map[string]int{}}
}

// successor returns an empty tree that is to replace this one.
func (t *tree) successor() *tree {
	next := newTree(len(t.files))
	next.formerFiles, next.formerSize = len(t.files), t.size
	return next
}

// admit says why a file cannot be put.
func (t *tree) admit(name string, size int64) error {
	if err := cmp.Or(CheckSize(name, size), t.clash(name)); err != nil {
		return err
	}
	old := t.files[name]
	if old == nil && len(t.files) >= max(MaxFiles, t.formerFiles) {
		return fmt.Errorf("%q would go %w of %d files: delete some", name, ErrLimit, MaxFiles)
	}
	if t.size-sizeOf(old)+size > max(MaxTotalSize, t.formerSize, t.size) {
		return fmt.Errorf("%q would go %w of %d MiB in all: delete some files", name, ErrLimit, MaxTotalSize>>20)
	}
	return nil
}

// clash says why no file can have this path.
func (t *tree) clash(name string) error {
	if t.folders[name] > 0 {
		return fmt.Errorf("%w: %q is a folder", ErrClash, name)
	}
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if t.files[folder] != nil {
			return fmt.Errorf("%w: %q is a file", ErrClash, folder)
		}
	}
	return nil
}

func (t *tree) put(file *workspacev1.File) {
	t.remove(file.GetPath())
	t.files[file.GetPath()] = file
	t.count(file, 1)
}

func (t *tree) remove(name string) {
	if file := t.files[name]; file != nil {
		delete(t.files, name)
		t.count(file, -1)
	}
}

func (t *tree) count(file *workspacev1.File, by int) {
	t.size += int64(by) * sizeOf(file)
	for folder := path.Dir(file.GetPath()); folder != "."; folder = path.Dir(folder) {
		t.folders[folder] += by
	}
}
