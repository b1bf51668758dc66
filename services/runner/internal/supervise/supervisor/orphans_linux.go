package supervisor

import (
	"os"
	"syscall"
)

// Executable returns the path of this binary, which holds even after an upgrade replaced the file.
func Executable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes this process the parent of each descendant whose own parent ends,
// and has the command killed should this process be.
func adoptOrphans(command *syscall.SysProcAttr) error {
	const setChildSubreaper = 36 // PR_SET_CHILD_SUBREAPER
	command.Pdeathsig = syscall.SIGKILL
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	return nil
}

// children lists this process's children.
func children() (pids []int) {
	self := os.Getpid()
	entries, _ := os.ReadDir("/proc") // The caller tries again.
	for _, entry := range entries {
		if pid := atoi(entry.Name()); pid > 0 && parentOf(entry.Name()) == self {
			pids = append(pids, pid)
		}
	}
	return pids
}

// parentOf reads "PID (NAME) STATE PARENT ...", where NAME may hold anything. It returns 0 for
// a process that is gone.
func parentOf(pid string) int {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	start := len(stat)
	for i, c := range stat {
		if c == ')' {
			start = i + len(") S ")
		}
	}
	for end := start; end < len(stat); end++ {
		if stat[end] == ' ' {
			return atoi(string(stat[start:end]))
		}
	}
	return 0
}
