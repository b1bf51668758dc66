// Package supervisor is the process that stands between a runner and a command.
// It is the runner's own binary, started again under [Name] and taken over by this package's init.
//
// Go initializes packages in the order of their import paths, each once its imports are done.
// This one avoids strings, bytes, fmt and all else that waits for unicode, so it runs before
// nearly every other initializer of the binary, and a start does not pay for them.
package supervisor

import (
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

// Name is the supervisor's argv[0]. It does not say houston, so that killing the server
// by that name leaves the supervisors to clean up.
const Name = "hst-supervisor"

// The files that a supervisor inherits, after the command's three.
const (
	// The order comes on the lifeline, which the runner then holds open for as long as the command
	// may run. The kernel closes it however the runner dies.
	lifelineFD = 3
	reportsFD  = 4
	// rulesFD is a Landlock ruleset, if that is the method.
	rulesFD = 5
)

// patience bounds the wait for what SIGKILL does not end: a process that gained another
// user's rights, or one stuck in the kernel.
const patience = 5 * time.Second

func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		syscall.CloseOnExec(lifelineFD)
		syscall.CloseOnExec(reportsFD)
		reports := os.NewFile(reportsFD, "reports")
		supervise(os.NewFile(lifelineFD, "lifeline"), reports).send(reports)
		syscall.Exit(0) // Unlike os.Exit, it skips the race detector's one-second pause.
	}
}

// supervise carries out one order, and returns its last report once nothing of it is left.
func supervise(lifeline io.Reader, reports io.Writer) (last Report) {
	stop, childEnded := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	signal.Notify(childEnded, syscall.SIGCHLD)

	order, err := readOrder(lifeline)
	if err != nil {
		return Report{Kind: Stopped}
	}
	defer func() {
		if order.Own != "" && last.Kind == Stopped {
			RemoveFolder(order.Own)
		}
	}()
	for path, content := range order.Files {
		defer os.Remove(path)
		if err := writePrivate(path, content, order.User); err != nil {
			return failure(FilesFailed, err)
		}
	}
	replaced := make(chan os.Signal, 1)
	var recheck <-chan time.Time
	if order.Method == Namespaces {
		release, err := enclose(order, replaced)
		if err != nil {
			return failure(ConfineFailed, err)
		}
		defer release()
		recheck = time.Tick(time.Second)
	}
	started := start(order)
	if started.Kind != Started {
		return started
	}
	pid := started.Value
	defer killAll(pid, childEnded)
	started.send(reports)

	go func() {
		_, _ = io.Copy(io.Discard, lifeline) // An error means the same as its end.
		stop <- syscall.SIGHUP
	}()
	for {
		select {
		case <-stop:
			return Report{Kind: Stopped}
		case <-childEnded:
			if status, _ := reap(pid); status != nil {
				return Report{Kind: Exited, Value: int(*status)}
			}
		case <-replaced:
			err = cover(order.Hidden) // A file that an editor renames into place comes with no cover.
		case <-recheck:
			err = cover(order.Hidden)
		}
		if err != nil {
			return failure(ConfineFailed, err)
		}
	}
}

// RemoveFolder removes what it can of a command's own folder. [os.RemoveAll] would have to
// read the folder above, which cannot be listed.
func RemoveFolder(path string) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		_ = os.RemoveAll(path + "/" + entry.Name())
	}
	_ = os.Remove(path)
}

func writePrivate(path, content string, owner *syscall.Credential) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if owner != nil {
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	_, err = file.WriteString(content)
	return err
}

func start(order Order) Report {
	attributes := &syscall.SysProcAttr{Setpgid: true, Credential: order.User}
	if err := adoptOrphans(attributes); err != nil {
		return failure(StartFailed, err)
	}
	fork := func() Report {
		if order.Path == "" {
			return Report{Kind: Exited}
		}
		pid, err := syscall.ForkExec(order.Path, order.Args,
			&syscall.ProcAttr{Dir: order.Dir, Env: order.Env, Files: []uintptr{0, 1, 2}, Sys: attributes})
		if err != nil {
			return failure(StartFailed, err)
		}
		return Report{Kind: Started, Value: pid}
	}
	if order.Method == Unconfined {
		return fork()
	}
	return restricted(order.Method, fork)
}

// reap collects the children that have ended. It returns pid's status if that was one of them,
// and whether any child is left.
func reap(pid int) (status *syscall.WaitStatus, left bool) {
	for {
		var ended syscall.WaitStatus
		switch child, err := syscall.Wait4(-1, &ended, syscall.WNOHANG, nil); {
		case err != nil || child == 0:
			return status, err != syscall.ECHILD
		case child == pid:
			status = &ended
		}
	}
}

// killAll ends the command's process group, then each orphan that falls to this process, a
// generation at a time. A child's id cannot be reused until it is reaped, so none is a stranger's.
func killAll(group int, childEnded <-chan os.Signal) {
	_ = syscall.Kill(-group, syscall.SIGKILL) // The group may be empty already.
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if _, left := reap(group); !left {
			return
		}
		for _, child := range children() {
			_ = syscall.Kill(-child, syscall.SIGKILL) // Its group, if it leads one.
			_ = syscall.Kill(child, syscall.SIGKILL)
		}
		select {
		case <-childEnded:
		case <-time.After(10 * time.Millisecond): // No signal announces an orphan.
		}
	}
}

func atoi(text string) int {
	number, _ := strconv.Atoi(text) // Callers take 0 for what is no number.
	return number
}
