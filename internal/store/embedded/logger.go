package embedded

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"syscall"
)

// logger passes on what an operator should see, and keeps the server from exiting the process.
type logger struct {
	fatal atomic.Pointer[string]
	// outOfSpace says that a write has hit the end of the disk, which the server tells only its log.
	outOfSpace atomic.Bool
}

func (l *logger) read(format string, args []any) string {
	line := fmt.Sprintf(format, args...)
	if strings.Contains(line, syscall.ENOSPC.Error()) {
		l.outOfSpace.Store(true)
	}
	return line
}

func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any) {
	// The password is random and never leaves this machine, so hashing it would add nothing.
	if format != "Plaintext passwords detected, use nkeys or bcrypt" {
		slog.Warn(l.read(format, args), "from", "nats")
	}
}

func (l *logger) Errorf(format string, args ...any) {
	slog.Error(l.read(format, args), "from", "nats")
}

func (l *logger) Fatalf(format string, args ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, args...)))
	l.Errorf(format, args...)
}
