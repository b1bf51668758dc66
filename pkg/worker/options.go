package worker

import (
	"cmp"
	"math"
	"time"
)

// StepOption changes how a step runs.
type StepOption interface{ applyTo(*stepOptions) }

type stepOptions struct {
	idempotent, hidden bool
	timeout            time.Duration
	retry              Retry
}

type stepOption func(*stepOptions)

func (o stepOption) applyTo(options *stepOptions) { o(options) }

// Idempotent declares that a step is safe to run again after a crash or a timeout.
func Idempotent() StepOption { return stepOption(func(o *stepOptions) { o.idempotent = true }) }

// Hidden keeps a step out of the mission's stream.
func Hidden() StepOption { return stepOption(func(o *stepOptions) { o.hidden = true }) }

// Timeout ends the context of an attempt that takes longer. An idempotent step then fails with
// [ErrStepTimeout], which may be retried. Any other fails with [ErrOutcomeUnknown].
func Timeout(limit time.Duration) StepOption {
	return stepOption(func(o *stepOptions) { o.timeout = limit })
}

// Retry is the [StepOption] that runs a step again when it returns an error. The turn keeps its worker meanwhile.
type Retry struct {
	// Attempts counts the first one too.
	Attempts int
	// The pause is Delay at first, and grows by Factor up to MaxDelay. If zero, they are 1 s, 2 and 1 min.
	Delay, MaxDelay time.Duration
	Factor          float64
	// If picks the errors to retry. If nil, all are.
	If func(error) bool
}

func (r Retry) applyTo(options *stepOptions) { options.retry = r }

func (r Retry) allows(attempt int, err error) bool {
	return attempt < r.Attempts && (r.If == nil || r.If(err))
}

func (r Retry) delay(attempt int) time.Duration {
	grown := float64(cmp.Or(r.Delay, time.Second)) * math.Pow(cmp.Or(r.Factor, 2), float64(attempt-1))
	return time.Duration(min(grown, float64(cmp.Or(r.MaxDelay, max(r.Delay, time.Minute)))))
}

// WaitOption changes how a sleep, or a wait for a signal, may end.
type WaitOption struct{ steerable bool }

// Steerable lets a message that steers the turn end the wait, with [ErrSteered].
func Steerable() WaitOption { return WaitOption{steerable: true} }
