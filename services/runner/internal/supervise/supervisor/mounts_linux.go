package supervisor

import (
	"errors"
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

const inert = syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOEXEC

// enclose furnishes the mount and PID namespaces in which this process was started.
// From then on, changed is told when a hidden file may have been replaced. Only after
// release can the command's own folder be removed.
func enclose(order Order, changed chan<- os.Signal) (release func(), err error) {
	if os.Getpid() != 1 {
		return nil, syscall.EINVAL // These mounts must never be made in the runner's namespace.
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SLAVE, ""); err != nil {
		return nil, err
	}
	outerPid, _ := os.Readlink("/proc/self")
	if err := syscall.Mount("proc", "/proc", "proc", inert, ""); err != nil {
		return nil, err
	}
	own := -1
	if order.Own != "" {
		if own, err = syscall.Open(order.Own, syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0); err != nil {
			return nil, err
		}
	}
	if err := pin(order.Pinned, order.Turns); err != nil {
		return nil, err
	}
	if err := syscall.Mount("tmpfs", order.Turns, "tmpfs", inert, "mode=311,size=4k"); err != nil {
		return nil, err
	}
	if order.Own != "" {
		if err := syscall.Mkdir(order.Own, 0); err != nil {
			return nil, err
		}
		if err := syscall.Mount("/proc/self/fd/"+strconv.Itoa(own), order.Own, "", syscall.MS_BIND, ""); err != nil {
			return nil, err
		}
	}
	signal.Notify(changed, syscall.SIGIO)
	for _, folder := range order.Watched {
		watch(folder)
	}
	lastPid = atoi(outerPid) - 1
	return func() {
		for range 2 { // The cover, and the copy beneath it.
			_ = syscall.Unmount(order.Turns, syscall.MNT_DETACH)
		}
	}, cover(order.Hidden)
}

// lastPid, if positive, is the id that comes before the command's.
var lastPid int

// numberCommand gives the command, inside its namespace, the id that its supervisor has outside.
// Otherwise all turns would have the same, and share a file such as /tmp/work.$$.
func numberCommand() {
	if lastPid > 0 {
		_ = os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(lastPid)), 0) // Not every kernel has it.
	}
}

// pin keeps the command from renaming folders, which would carry a hidden path away from where the
// next turn hides it. The kernel renames no folder that is a mount point anywhere in the namespace.
// So each is made one in a copy of the tree, where the mount is in nobody's way.
func pin(deepestFirst []string, copyAt string) error {
	if err := syscall.Mount("/", copyAt, "", syscall.MS_BIND|syscall.MS_REC, ""); err != nil {
		return err
	}
	for _, folder := range deepestFirst {
		if err := syscall.Mount("/proc/sys/fs", copyAt+folder, "", syscall.MS_BIND|syscall.MS_REC, ""); err != nil && !unreachable(err) {
			return err
		}
	}
	return nil
}

// watch has SIGIO sent when a folder gains an entry. Unlike inotify, this has no quota for each user.
func watch(folder string) {
	const created, everyTime = 0x4, 0x80000000 // DN_CREATE, DN_MULTISHOT
	if fd, err := syscall.Open(folder, syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0); err == nil {
		_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_NOTIFY, created|everyTime) // The ticker stands in.
	}
}

// cover puts an empty folder on each folder, and on each file a device that cannot be opened.
// It leaves alone what it has covered already.
func cover(paths []string) (err error) {
	for _, path := range paths {
		var stat syscall.Stat_t
		switch err = syscall.Stat(path, &stat); {
		case err != nil:
		case stat.Mode&syscall.S_IFMT == syscall.S_IFDIR && stat.Mode&0o7777 != syscall.S_ISVTX:
			err = syscall.Mount("tmpfs", path, "tmpfs", inert|syscall.MS_RDONLY, "mode=1000")
		case stat.Mode&syscall.S_IFMT == syscall.S_IFREG, stat.Mode&syscall.S_IFMT == syscall.S_IFBLK:
			if err = syscall.Mount("/dev/null", path, "", syscall.MS_BIND, ""); err == nil {
				err = syscall.Mount("", path, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY|inert, "")
			}
		}
		if err != nil && !unreachable(err) {
			return err
		}
	}
	return nil
}

func unreachable(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EACCES)
}
