// Package probe lets the test kit see and hurry a worker's steps, by way of the context.
package probe

import (
	"context"
	"time"
)

// Probe is nil outside the test kit.
type Probe func(step string)

type key struct{}

// With has ran called before each attempt at a step.
func With(ctx context.Context, ran Probe) context.Context { return context.WithValue(ctx, key{}, ran) }

// From finds the context's probe.
func From(ctx context.Context) Probe {
	probe, _ := ctx.Value(key{}).(Probe)
	return probe
}

// Ran reports an attempt.
func (p Probe) Ran(step string) {
	if p != nil {
		p(step)
	}
}

// Delay is the pause before a retry, which a test does without.
func (p Probe) Delay(wanted time.Duration) time.Duration {
	if p != nil {
		return 0
	}
	return wanted
}
