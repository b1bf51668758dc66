package skew

import (
	"os"
	"syscall"
)

// Works says whether clocks can be moved on this system.
const Works = true

// The assembly uses these: the mapped file, and the kernel's clock_gettime.
var (
	seconds     *byte   //nolint:unused // The linter reads no assembly.
	kernelClock uintptr //nolint:unused // As above.
)

// divert has the runtime read the time through this package.
func divert()

func init() {
	path := os.Getenv(Variable)
	if path == "" {
		return
	}
	file, err := os.Open(path) //nolint:gosec // The test names its own file.
	if err != nil {
		panic(err)
	}
	defer file.Close()
	mapped, err := syscall.Mmap(int(file.Fd()), 0, 4, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	seconds = &mapped[0]
	divert()
}
