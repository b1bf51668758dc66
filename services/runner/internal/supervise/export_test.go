package supervise

import "github.com/houston/houston/services/runner/internal/supervise/supervisor"

// With makes the fence use one method, whichever it would choose.
func (f *Fence) With(method supervisor.Method) *Fence {
	f.method = func() (supervisor.Method, error) { return method, nil }
	return f
}
