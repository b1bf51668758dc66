package workspace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/houston/houston/internal/gen/workspacev1"
)

// tree is a listing that a file system could hold. It admits nothing that goes over the limits,
// but two layers may be over them from the start.
type tree struct {
	overlay
	// The number of files below a folder is the sum of these two, of which the first is shared.
	foldersUnder, folders map[string]int
	count                 int
	size                  int64
	// formerFiles and formerSize are those of the tree that this one replaces. It may be as large.
	formerFiles int
	formerSize  int64
	// was, unless it is nil, has what each path that was put or removed had before that.
	was listing
}

func newTree() *tree {
	return &tree{overlay: overlay{changes: listing{}}, folders: map[string]int{}}
}

// branch returns a tree that begins as this one, which is no branch and must not change any more.
func (t *tree) branch() *tree {
	next := newTree()
	next.under, next.foldersUnder, next.count, next.size = t.changes, t.folders, t.count, t.size
	return next
}

// successor returns an empty tree that is to replace this one.
func (t *tree) successor() *tree {
	next := newTree()
	next.formerFiles, next.formerSize = t.count, t.size
	return next
}

// become takes the files of a successor.
func (t *tree) become(next *tree) {
	for name := range t.all() {
		if next.get(name) == nil {
			t.remove(name)
		}
	}
	for name, file := range next.all() {
		if t.get(name) != file {
			t.put(file)
		}
	}
}

// admit says why a file cannot be put.
func (t *tree) admit(name string, size int64) error {
	if err := cmp.Or(CheckSize(name, size), t.clash(name)); err != nil {
		return err
	}
	old := t.get(name)
	if old == nil && t.count >= max(MaxFiles, t.formerFiles) {
		return fmt.Errorf("%q would go %w of %d files: delete some", name, ErrLimit, MaxFiles)
	}
	if t.size-sizeOf(old)+size > max(MaxTotalSize, t.formerSize, t.size) {
		return fmt.Errorf("%q would go %w of %d MiB in all: delete some files", name, ErrLimit, MaxTotalSize>>20)
	}
	return nil
}

// clash says why no file can have this path.
func (t *tree) clash(name string) error {
	if t.foldersUnder[name]+t.folders[name] > 0 {
		return fmt.Errorf("%w: %q is a folder", ErrClash, name)
	}
	for folder := range foldersOf(name) {
		if t.get(folder) != nil {
			return fmt.Errorf("%w: %q is a file", ErrClash, folder)
		}
	}
	return nil
}

func (t *tree) put(file *workspacev1.File) {
	t.remove(file.GetPath())
	t.set(file.GetPath(), file)
	t.add(file, 1)
}

func (t *tree) remove(name string) {
	file := t.get(name)
	if _, noted := t.was[name]; t.was != nil && !noted {
		t.was[name] = file
	}
	if file != nil {
		t.set(name, nil)
		t.add(file, -1)
	}
}

func (t *tree) add(file *workspacev1.File, by int) {
	t.count, t.size = t.count+by, t.size+int64(by)*sizeOf(file)
	for folder := range foldersOf(file.GetPath()) {
		t.folders[folder] += by
	}
}

// changed returns the paths that differ from what they were, in order.
func (t *tree) changed() (written, removed []string) {
	for name, before := range t.was {
		switch t.get(name) {
		case before:
		case nil:
			removed = append(removed, name)
		default:
			written = append(written, name)
		}
	}
	slices.Sort(written)
	slices.Sort(removed)
	return written, removed
}
