package power

import (
	"maps"
	"path"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// file is a file or a folder, both as the cache shows it and as the disk has it.
type file struct {
	inode    uint64
	mode     uint32
	owner    fuse.Owner
	modified time.Time
	parent   *file
	name     string

	cached, stored []byte
	unsynced       []change
	// persisted counts the changes that have left unsynced.
	persisted int

	cachedNames, storedNames map[string]*file
}

// change is a write, or with no data a change of size to the offset.
type change struct {
	offset int
	data   []byte
}

func (c change) applyTo(content []byte) []byte {
	end := c.offset + len(c.data)
	if end > len(content) {
		content = append(content, make([]byte, end-len(content))...)
	}
	if c.data == nil {
		return content[:end]
	}
	copy(content[c.offset:], c.data)
	return content
}

func (s *Supply) newFile(mode uint32) *file {
	s.inodes++
	return &file{inode: s.inodes, mode: mode, modified: time.Now(), cachedNames: map[string]*file{}, storedNames: map[string]*file{}}
}

func (f *file) path() string {
	if f.parent == nil {
		return "/"
	}
	return path.Join(f.parent.path(), f.name)
}

func (f *file) change(c change) {
	f.cached, f.unsynced, f.modified = c.applyTo(f.cached), append(f.unsynced, c), time.Now()
}

func (f *file) persist(changes int) {
	for _, c := range f.unsynced[:changes] {
		f.stored = c.applyTo(f.stored)
	}
	f.unsynced, f.persisted = slices.Delete(f.unsynced, 0, changes), f.persisted+changes
}

// walk visits a folder before it looks at the names in it.
func (f *file) walk(visit func(*file)) {
	visit(f)
	for _, name := range slices.Sorted(maps.Keys(f.cachedNames)) {
		child := f.cachedNames[name]
		child.parent, child.name = f, name
		child.walk(visit)
	}
}

// renaming moves a file between two names, whole or not at all. A create has only to, and a remove only from.
type renaming struct {
	file     *file
	from, to place
}

type place struct {
	folder *file
	name   string
}

func (d *disk) rename(r renaming) {
	if r.from.folder != nil {
		delete(r.from.folder.cachedNames, r.from.name)
	}
	if r.to.folder != nil {
		r.to.folder.cachedNames[r.to.name], r.file.parent, r.file.name = r.file, r.to.folder, r.to.name
	}
	d.journal = append(d.journal, r)
}

// commitFor stores the journal as far as it concerns a file. So, as on ext4 and XFS, names reach
// the disk in order, and the sync of a new file also keeps its name.
func (d *disk) commitFor(f *file) {
	for i, r := range slices.Backward(d.journal) {
		if r.file == f || r.from.folder == f || r.to.folder == f {
			d.commit(i + 1)
			return
		}
	}
}

func (d *disk) commit(renamings int) {
	for _, r := range d.journal[:renamings] {
		if r.from.folder != nil {
			delete(r.from.folder.storedNames, r.from.name)
		}
		if r.to.folder != nil {
			r.to.folder.storedNames[r.to.name] = r.file
		}
	}
	d.journal = slices.Delete(d.journal, 0, renamings)
}
