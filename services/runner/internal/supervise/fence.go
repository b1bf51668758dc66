package supervise

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/houston/houston/services/runner/internal/supervise/supervisor"
)

// Fence keeps commands from a runner's files, from other processes, and from one another's
// folders. It leaves them the network and the rest of the disk.
type Fence struct {
	// given has each path as it was named, and where it led at first.
	given  []string
	method func() (supervisor.Method, error)
}

// NewFence hides files and folders, which need not exist yet. Empty paths are skipped.
func NewFence(paths ...string) *Fence {
	f := &Fence{}
	for _, path := range paths {
		if absolute, err := filepath.Abs(path); path != "" && err == nil {
			f.given = append(f.given, absolute, resolve(absolute))
		}
	}
	f.method = sync.OnceValues(f.choose)
	return f
}

// Check returns the name of the way in which this system confines commands, or why it has none.
func (f *Fence) Check() (method string, err error) {
	chosen, err := f.method()
	return chosen.String(), err
}

// choose tries each method in earnest, since a system may allow a namespace and then no mount in it.
func (f *Fence) choose() (supervisor.Method, error) {
	var causes []string
	for _, method := range []supervisor.Method{supervisor.Namespaces, supervisor.Landlock} {
		order := supervisor.Order{}
		err := f.confine(&order, method)
		if err == nil {
			err = run(context.Background(), Command{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard}, order)
		}
		if err == nil {
			return method, nil
		}
		causes = append(causes, fmt.Sprintf("with %v, it %v", method, err))
	}
	return supervisor.Unconfined, fmt.Errorf("cannot be confined on this system (%s); run it on Linux that allows user namespaces "+
		"or has Landlock (6.2 or later), or set `trusted: true` on it in the configuration file, which lets it read the runner's secrets "+
		"and every organization's data", strings.Join(causes, "; "))
}

// Hidden returns where the paths lead now, with no symbolic link in them.
func (f *Fence) Hidden() []string {
	var hidden []string
	for _, path := range f.given {
		// A configuration may come from a pipe or from /dev/null.
		if info, err := os.Stat(path); err != nil || info.IsDir() || info.Mode().IsRegular() {
			hidden = append(hidden, resolve(path))
		}
	}
	slices.Sort(hidden)
	return slices.Compact(hidden)
}

// confine completes an order. Its errors read on from the command's name.
func (f *Fence) confine(order *supervisor.Order, method supervisor.Method) (err error) {
	order.Method, order.Hidden = method, f.Hidden()
	isHidden := func(path string) bool {
		path, _ = filepath.Abs(path)
		path = resolve(path)
		return slices.ContainsFunc(order.Hidden, func(hidden string) bool { return within(path, hidden) })
	}
	if order.Dir == "" && isHidden(".") {
		order.Dir = "/" // An inherited folder would lie beneath its cover.
	}
	for _, needed := range []string{order.Path, order.Dir} {
		if needed != "" && isHidden(needed) {
			return fmt.Errorf("could not start: %s is hidden from it; move that out of the data folder, or of what --hide names", needed)
		}
	}
	for _, path := range slices.Concat(f.given, order.Hidden) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !slices.Contains(order.Watched, filepath.Dir(path)) {
			order.Watched = append(order.Watched, filepath.Dir(path))
		}
	}
	if order.Turns, err = turnsFolder(method, order.User != nil); err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	if other, err := turnsFolder(method, order.User == nil); err == nil && other != order.Turns {
		order.Hidden = append(order.Hidden, other)
	}
	order.Pinned = above(append(order.Hidden, order.Turns))
	if os.Geteuid() == 0 && order.User == nil {
		order.Hidden = append(order.Hidden, disks()...)
	}
	return nil
}

// disks are the block devices, from which root could read any file.
var disks = sync.OnceValue(func() (paths []string) {
	_ = filepath.WalkDir("/dev", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeDevice {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
})

// resolve follows the symbolic links in as much of a path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// above returns the folders that lead to paths, deepest first and without the root.
func above(paths []string) (folders []string) {
	for _, path := range paths {
		for path = filepath.Dir(path); path != "/" && !slices.Contains(folders, path); path = filepath.Dir(path) {
			folders = append(folders, path)
		}
	}
	slices.SortFunc(folders, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return folders
}
