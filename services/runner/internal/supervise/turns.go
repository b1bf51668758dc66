package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/houston/houston/services/runner/internal/supervise/supervisor"
)

// NewFolder makes a folder for [Command.Own], which goes to [RemoveFolder]. No confined command
// reaches it but the one that is given it. user is the account that will, if not the runner's.
func (f *Fence) NewFolder(user *syscall.Credential) (string, error) {
	method, _ := f.method() // A trusted command needs none.
	turns, err := turnsFolder(method, user != nil)
	if err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp(turns, "")
	if err != nil || user == nil {
		return folder, err
	}
	return folder, os.Chmod(folder, 0o711) //nolint:gosec // The other account must pass through it.
}

// RemoveFolder removes what it can of a folder from [Fence.NewFolder].
func RemoveFolder(path string) { supervisor.RemoveFolder(path) }

// turnsFolder holds the folders of all the turns that this account runs, so hiding it
// hides those of later turns and of other runners too.
func turnsFolder(method supervisor.Method, forAnotherUser bool) (string, error) {
	base := os.TempDir()
	if forAnotherUser {
		base = "/tmp" // The runner's TMPDIR may be closed to others.
	}
	// Landlock lets nothing be made beside what it hides, and programs expect to write in /tmp.
	const writable = 2
	if method == supervisor.Landlock && syscall.Access("/var/tmp", writable) == nil {
		base = "/var/tmp"
	}
	base, err := filepath.Abs(base)
	if err != nil {
		return "", err
	}
	folder := filepath.Join(resolve(base), "houston-turns-"+strconv.Itoa(os.Geteuid()))
	const unlisted = 0o311
	if err := os.Mkdir(folder, unlisted); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%w; set TMPDIR to a folder that the runner can write in", err)
	}
	info, err := os.Lstat(folder)
	if err != nil {
		return "", err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s is not a folder of the runner's account; remove it", folder)
	}
	if info.Mode().Perm() != unlisted {
		err = os.Chmod(folder, unlisted)
	}
	return folder, err
}
