package power

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// syncTakes lets writes gather behind a sync, as they do on a real disk.
const syncTakes = time.Millisecond

// node answers the kernel about one file, during one boot.
type node struct {
	fs.Inode
	disk *disk
	file *file
}

// powered runs an operation under the supply's lock. Its caller never hears of one in which the power went.
func (n *node) powered(operation func() syscall.Errno) syscall.Errno {
	if !n.disk.lock() {
		return syscall.EIO
	}
	errno, cut, released := operation(), closed(n.disk.off), n.disk.released
	if n.disk.mu.Unlock(); cut {
		<-released
		return syscall.EIO
	}
	return errno
}

func (f *file) describe(out *fuse.Attr) {
	out.Mode, out.Owner, out.Nlink, out.Size = f.mode, f.owner, 1, uint64(len(f.cached))
	out.SetTimes(&f.modified, &f.modified, &f.modified)
}

func (n *node) inodeOf(ctx context.Context, f *file, out *fuse.EntryOut) *fs.Inode {
	f.describe(&out.Attr)
	return n.NewInode(ctx, &node{disk: n.disk, file: f}, fs.StableAttr{Mode: f.mode & syscall.S_IFMT, Ino: f.inode})
}

func (n *node) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (found *fs.Inode, errno syscall.Errno) {
	errno = n.powered(func() syscall.Errno {
		child := n.file.cachedNames[name]
		if child == nil {
			return syscall.ENOENT
		}
		found = n.inodeOf(ctx, child, out)
		return 0
	})
	return found, errno
}

func (n *node) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	var entries []fuse.DirEntry
	errno := n.powered(func() syscall.Errno {
		for name, child := range n.file.cachedNames {
			entries = append(entries, fuse.DirEntry{Name: name, Mode: child.mode, Ino: child.inode})
		}
		return 0
	})
	return fs.NewListDirStream(entries), errno
}

func (n *node) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	return n.powered(func() syscall.Errno { n.file.describe(&out.Attr); return 0 })
}

func (n *node) Setattr(_ context.Context, _ fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	return n.powered(func() syscall.Errno {
		if size, ok := in.GetSize(); ok {
			n.file.change(change{offset: int(size)})
		}
		if mode, ok := in.GetMode(); ok {
			n.file.mode = n.file.mode&syscall.S_IFMT | mode
		}
		if modified, ok := in.GetMTime(); ok {
			n.file.modified = modified
		}
		n.file.describe(&out.Attr)
		return 0
	})
}

func (n *node) add(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (added *fs.Inode, errno syscall.Errno) {
	errno = n.powered(func() syscall.Errno {
		f := n.disk.newFile(mode)
		if caller, ok := fuse.FromContext(ctx); ok {
			f.owner = caller.Owner
		}
		n.disk.rename(renaming{file: f, to: place{n.file, name}})
		added = n.inodeOf(ctx, f, out)
		return 0
	})
	return added, errno
}

func (n *node) Create(ctx context.Context, name string, _, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	added, errno := n.add(ctx, name, fuse.S_IFREG|mode, out)
	return added, nil, fuse.FOPEN_KEEP_CACHE, errno
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(ctx, name, fuse.S_IFDIR|mode, out)
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno {
	return n.powered(func() syscall.Errno {
		child := n.file.cachedNames[name]
		if len(child.cachedNames) > 0 {
			return syscall.ENOTEMPTY
		}
		n.disk.rename(renaming{file: child, from: place{n.file, name}})
		return 0
	})
}

func (n *node) Rmdir(ctx context.Context, name string) syscall.Errno { return n.Unlink(ctx, name) }

func (n *node) Rename(_ context.Context, name string, parent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	return n.powered(func() syscall.Errno {
		folder := parent.(*node).file
		if flags != 0 {
			return syscall.EINVAL
		} else if old := folder.cachedNames[newName]; old != nil && len(old.cachedNames) > 0 {
			return syscall.ENOTEMPTY
		}
		n.disk.rename(renaming{n.file.cachedNames[name], place{n.file, name}, place{folder, newName}})
		return 0
	})
}

func (n *node) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_KEEP_CACHE, 0
}

// Flush has the kernel stop asking. It would ask in a child of this process too, which cannot be answered before its exec.
func (n *node) Flush(context.Context, fs.FileHandle) syscall.Errno { return syscall.ENOSYS }

func (n *node) Read(_ context.Context, _ fs.FileHandle, into []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	errno := n.powered(func() syscall.Errno {
		into = into[:copy(into, n.file.cached[min(int(offset), len(n.file.cached)):])]
		return 0
	})
	return fuse.ReadResultData(into), errno
}

func (n *node) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	return uint32(len(data)), n.powered(func() syscall.Errno {
		n.file.change(change{int(offset), slices.Clone(data)})
		n.disk.offer(n.file, false)
		return 0
	})
}

// Fsync keeps only what was written before it began.
func (n *node) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	var upTo int
	if errno := n.powered(func() syscall.Errno {
		upTo = n.file.persisted + len(n.file.unsynced)
		n.disk.offer(n.file, true)
		return 0
	}); errno != 0 {
		return errno
	}
	time.Sleep(syncTakes)
	return n.powered(func() syscall.Errno {
		n.file.persist(max(upTo-n.file.persisted, 0))
		n.disk.commitFor(n.file)
		return 0
	})
}

func (n *node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	const pages = 16 << 30 / pageSize
	*out = fuse.StatfsOut{Bsize: pageSize, Frsize: pageSize, Blocks: pages, Bfree: pages, Bavail: pages, NameLen: 255}
	return 0
}
