//go:build !linux

package supervisor

import (
	"os"
	"syscall"
)

// No method of confinement works here, and a runner orders none.

func restricted(Method, func() Report) Report { return failure(ConfineFailed, syscall.ENOSYS) }

func enclose(Order, chan<- os.Signal) (func(), error) { return nil, syscall.ENOSYS }

func cover([]string) error { return syscall.ENOSYS }
