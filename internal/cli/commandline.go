package cli

import (
	"os"
	"strings"
	"unsafe"
)

// maskCommandLine overwrites the credentials of --nats where `ps` and /proc show them to every
// process, a confined program among them. os.Args is that very memory, so it gets a copy first.
func maskCommandLine() {
	for i, arg := range os.Args {
		value, joined := strings.CutPrefix(arg, "--nats=")
		if end := strings.LastIndex(value, "@"); end > 0 && (joined || i > 0 && os.Args[i-1] == "--nats") {
			os.Args[i] = strings.Clone(arg)
			copy(unsafe.Slice(unsafe.StringData(value), end), strings.Repeat("*", end)) //nolint:gosec // The kernel gave this memory, and it is writable.
		}
	}
}
