package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// maxEntries bounds the walk of a folder, which meets subfolders and links as well as files.
const maxEntries = 10 * workspace.MaxFiles

// folder is a program's private copy of the workspace. The program may have fewer rights than the
// runner, so the runner reaches its files only through root, which no link or rename can redirect.
type folder struct {
	path string
	root *os.Root
	// user is the program's account, or nil if that is the runner's.
	user *syscall.Credential
}

// checkOut copies a workspace's files.
func checkOut(ctx context.Context, files *workspace.Workspace, dir string, user *syscall.Credential) (*folder, error) {
	err := os.Mkdir(dir, 0o700)
	if err != nil {
		return nil, err
	}
	f := &folder{path: dir, user: user}
	if f.root, err = os.OpenRoot(dir); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if err := f.fill(ctx, files); err != nil {
		f.remove()
		return nil, err
	}
	return f, nil
}

func (f *folder) fill(ctx context.Context, ws *workspace.Workspace) error {
	err := ws.Each(ctx, func(file workspace.File, send func(io.Writer) error) error {
		if err := f.root.MkdirAll(path.Dir(file.Path), 0o755); err != nil {
			return err
		}
		// Exclusive, since some file systems take two paths that differ in case for one.
		copied, err := f.root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Mode())
		if err != nil {
			return err
		}
		return errors.Join(send(copied), copied.Close())
	})
	if err != nil || f.user == nil {
		return err
	}
	// The top goes last: until then, nobody else can reach inside.
	handOver := func(name string) error { return f.root.Lchown(name, int(f.user.Uid), int(f.user.Gid)) }
	err = fs.WalkDir(f.root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return handOver(name)
	})
	if err != nil {
		return err
	}
	return handOver(".")
}

// checkIn stores what the program changed: all of it, or with an error none.
func (f *folder) checkIn(ctx context.Context, turn runtimes.Turn) error {
	ws := workspace.Resume(turn, turn.Info().Command, turn.Recorded())
	err := ws.Replace(ctx, func(add workspace.AddFunc) error {
		entries := 0
		return fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if entries++; entries > maxEntries {
				return fmt.Errorf("its folder has over %d entries", maxEntries)
			}
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			return f.read(name, add)
		})
	})
	if err != nil {
		return err
	}
	changes, err := ws.Commit(ctx)
	if changes == nil {
		return err
	}
	return turn.Record(&eventsv1.Event{Body: &eventsv1.Event_FileChanges{FileChanges: changes}})
}

// read judges the file that it opened, which need not be the one that the walk saw. Another's
// file can be there only as a hard link, which must not lend the program the runner's rights.
func (f *folder) read(name string, add workspace.AddFunc) error {
	file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); f.user != nil && (!ok || stat.Uid != f.user.Uid) {
		return nil
	}
	return add(name, info.Size(), info.Mode(), file)
}

// remove fails no turn: what it cannot remove is left in the temporary folder.
func (f *folder) remove() {
	defer f.root.Close()
	if os.RemoveAll(f.path) == nil || f.user != nil {
		return
	}
	// Tools such as go leave read-only folders, which only root can empty as they are.
	_ = fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = f.root.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(f.path)
}
