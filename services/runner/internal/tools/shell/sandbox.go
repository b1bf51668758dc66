package shell

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/services/runner/internal/supervise"
)

// All that a command can write is in memory, on file systems of these sizes, so it is bounded
// and is gone with the sandbox.
const (
	// workspaceRoom allows for each file's last, part-filled page.
	workspaceRoom = workspace.MaxTotalSize + 64<<20
	// spareRoom is the least that is free there, however many files the workspace has.
	spareRoom  = 16 << 20
	tempRoom   = 256 << 20
	sharedRoom = 16 << 20

	maxProcesses = 512
	// maxMemory bounds each process.
	maxMemory = 2 << 30
)

// system is all that a command sees of the host. It is not the whole of /usr, since images keep
// applications and their data in /usr/src and /usr/local.
var system = []string{
	"/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/share",
	"/usr/local/bin", "/usr/local/lib", "/etc/alternatives", "/etc/ld.so.cache",
}

// nobody is whom a runner that is root starts the sandbox as, so that nothing in it is the host's root.
const nobody = 65534

// script is the sandbox's first process, which nothing inside can kill. It unpacks the workspace
// from standard input, and runs the command with all its output on standard error. On standard
// output it writes a line before the command, a line with its status, and the workspace packed again.
var script = fmt.Sprintf(`[ $$ = 1 ] && ulimit -c 0 -u %d -d %d && tar -xf - || exit
echo started
bash -c "$1" </dev/null >&2
echo $?
kill -KILL -1 2>/dev/null
chmod -R u+rX /workspace && tar -cf - --hard-dereference .`, maxProcesses, maxMemory>>10)

// roomFor is workspaceRoom, unless uploads have pushed a scope's files over the limits.
func roomFor(ctx context.Context, ws *workspace.Workspace) int {
	files, _ := ws.List(ctx) // Packing them reports the failure.
	needed := spareRoom
	for _, file := range files {
		needed += int(file.Size) + os.Getpagesize()
	}
	return max(workspaceRoom, needed)
}

// sandboxed returns the one way in which a command is run. No flag that confines is a "try".
func sandboxed(command string, room int, hidden []string) supervise.Command {
	args := []string{
		"bwrap", "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup",
		"--disable-userns", "--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1",
		"--hostname", "sandbox", "--uid", "1000", "--gid", "1000", "--proc", "/proc", "--dev", "/dev",
	}
	for _, path := range system {
		args = append(append(args, "--ro-bind-try", path, path), covers(path, hidden)...)
	}
	args = append(args,
		"--size", strconv.Itoa(room), "--tmpfs", "/workspace",
		"--size", strconv.Itoa(tempRoom), "--tmpfs", "/tmp",
		"--size", strconv.Itoa(sharedRoom), "--tmpfs", "/dev/shm",
		"--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/workspace",
		"bash", "-c", script, "sandbox", command)
	confined := supervise.Command{Args: args, Dir: "/", Env: []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp", "LANG=C.UTF-8"}}
	if os.Geteuid() == 0 {
		confined.User = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return confined
}

// covers hides those of the runner's files that an operator keeps in a folder of the system.
func covers(folder string, hidden []string) (args []string) {
	source, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return nil
	}
	for _, path := range hidden {
		inside, err := filepath.Rel(source, path)
		if err != nil || !filepath.IsLocal(inside) {
			continue
		}
		target := filepath.Join(folder, inside)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			args = append(args, "--tmpfs", target, "--remount-ro", target)
		} else if err == nil {
			args = append(args, "--ro-bind", os.DevNull, target)
		}
	}
	return args
}
