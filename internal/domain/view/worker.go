package view

import (
	"fmt"

	"github.com/houston/houston/pkg/api"
)

// AwaitsWorker reports whether a wait is for a worker, and so is no suspension.
func AwaitsWorker(wait *api.Wait) bool { return wait != nil && wait.Kind == api.WaitWorker }

// WorkerAdvice says how to end the wait for a pool's workers.
func WorkerAdvice(pool string) string {
	return fmt.Sprintf("No worker of the pool %s is up. The mission goes on by itself once one is started, "+
		"with a token from `houston worker token --pool %[1]s`.", pool)
}
