package supervisor

import (
	"runtime"
	"syscall"
	"unsafe"
)

// keptCapabilities are those of root's that reach no further than files, accounts and ports:
// CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE and NET_RAW.
const keptCapabilities = 1<<0 | 1<<1 | 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<10 | 1<<13

// restricted calls start on a thread that has given up what the command must not inherit.
// The supervisor's other threads keep their rights, to mend the covers and to clean up.
func restricted(method Method, start func() Report) Report {
	// The command shares that thread's rights, and must not trace it.
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); errno != 0 {
		return failure(ConfineFailed, errno)
	}
	done := make(chan Report)
	go func() {
		runtime.LockOSThread()
		numberCommand()
		if errno := restrictThread(method); errno != 0 {
			done <- failure(ConfineFailed, errno)
			return
		}
		done <- start()
		select {} // The command is killed when the thread that started it ends.
	}()
	return <-done
}

func restrictThread(method Method) syscall.Errno {
	const setNoNewPrivs, landlockRestrictSelf = 38, 446
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0, 0, 0, 0); errno != 0 {
		return errno
	}
	if method == Landlock {
		defer syscall.Close(rulesFD)
		if _, _, errno := syscall.RawSyscall(landlockRestrictSelf, rulesFD, 0, 0); errno != 0 {
			return errno
		}
	}
	header := struct{ version, pid uint32 }{version: 0x20080522}
	var held, kept [2]struct{ effective, permitted, inheritable uint32 }
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&held)), 0); errno != 0 { //nolint:gosec // The call has no wrapper.
		return errno
	}
	kept[0].effective, kept[0].permitted = held[0].effective&keptCapabilities, held[0].permitted&keptCapabilities
	_, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&kept)), 0) //nolint:gosec // The call has no wrapper.
	return errno
}
