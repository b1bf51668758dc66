//go:build !linux

package supervisor

import (
	"os"
	"syscall"
)

// Executable returns the path of this binary.
func Executable() (string, error) { return os.Executable() }

// Orphans go to init here, so only the command's process group can be reached.

func adoptOrphans(*syscall.SysProcAttr) error { return nil }

func children() []int { return nil }
