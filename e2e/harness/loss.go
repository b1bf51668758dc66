package harness

import (
	"sync"
	"testing"
)

// LossLogged is in the log of a process that has found a loss. Any test fails on it, but for those
// that call [ExpectLoss], so each kill, erasure and restore also shows that no false alarm is raised.
const LossLogged = "acknowledged messages were lost"

var losing sync.Map

// ExpectLoss is for a test that damages NATS's files.
func ExpectLoss(t testing.TB) { losing.Store(t, nil) }
