package supervise

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/houston/houston/services/runner/internal/supervise/supervisor"
)

// equip gives a supervisor what it needs to confine its command. Call done once it has started.
func equip(process *exec.Cmd, order supervisor.Order) (done func(), err error) {
	switch attributes := process.SysProcAttr; order.Method {
	case supervisor.Landlock:
		rules, err := landlockRules(order)
		if err != nil {
			return nil, err
		}
		process.ExtraFiles = append(process.ExtraFiles, rules)
		return func() { rules.Close() }, nil
	case supervisor.Namespaces:
		attributes.Cloneflags = syscall.CLONE_NEWNS | syscall.CLONE_NEWPID
		if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
			attributes.Cloneflags |= syscall.CLONE_NEWUSER
			attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
			attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
			attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
		}
	case supervisor.Unconfined:
	}
	return func() {}, nil
}

const (
	// minLandlock is the first version that governs truncation, and scopedLandlock the first with signals.
	minLandlock, scopedLandlock = 3, 6

	allRights  = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

// landlockRules allows all but the hidden paths. Landlock can only allow, and a folder's rights
// pass to all below it. So the folders above a hidden path can only be listed, and each of
// their other entries gets a rule of its own.
func landlockRules(order supervisor.Order) (*os.File, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return nil, errno
	} else if version < minLandlock {
		return nil, fmt.Errorf("the kernel has version %d of Landlock, and %d is needed", version, minLandlock)
	}
	handled := unix.LandlockRulesetAttr{Handled_access_fs: allRights}
	if version >= scopedLandlock {
		handled.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0) //nolint:gosec // The call has no wrapper.
	if errno != 0 {
		return nil, errno
	}
	rules := os.NewFile(fd, "landlock")
	err := allow(fd, "/", unix.LANDLOCK_ACCESS_FS_READ_DIR)
	if order.Own != "" {
		err = errors.Join(err, allow(fd, order.Own, allRights))
	}
	if err := errors.Join(err, allowAround(fd, append(order.Hidden, order.Turns))); err != nil {
		rules.Close()
		return nil, err
	}
	return rules, nil
}

func allowAround(rules uintptr, hidden []string) error {
	folders := append(above(hidden), "/")
	for _, folder := range folders {
		if slices.ContainsFunc(hidden, func(hidden string) bool { return within(folder, hidden) }) {
			continue // One hidden path lies in another.
		}
		entries, _ := os.ReadDir(folder) // What cannot be listed stays closed.
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if slices.Contains(hidden, path) || slices.Contains(folders, path) {
				continue
			}
			if err := allow(rules, path, allRights); err != nil {
				return err
			}
		}
	}
	return nil
}

// allow skips a symbolic link, whose target has rights of its own, and a path that is gone.
func allow(rules uintptr, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
		return err
	} else if err != nil {
		return nil // It stays closed.
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return nil // It stays closed.
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0) //nolint:gosec // The call has no wrapper.
	if errno != 0 && errno != unix.EBADFD {                                                                                                   // That is for a file system that Landlock does not govern.
		return fmt.Errorf("allowing %s: %w", path, errno)
	}
	return nil
}
