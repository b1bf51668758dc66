package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/houston/houston/internal/gen/workerv1"
)

// Approve suspends the turn until a person approves or declines an action. They see args, a struct or a map, as JSON.
func (*Turn) Approve(ctx context.Context, name string, args any) (bool, error) {
	encoded, err := encode(args)
	switch {
	case encoded == "null":
		encoded = "{}"
	case err != nil:
		return false, fmt.Errorf("the arguments of the approval %q are not JSON: %w", name, err)
	case encoded[0] != '{':
		return false, fmt.Errorf("the arguments of the approval %q must be a struct or a map, not %T", name, args)
	}
	return suspendFor[bool](ctx, &call{kind: "approval", name: name, args: encoded},
		&workerv1.Wait{Kind: &workerv1.Wait_Approve{Approve: &workerv1.Approve{Name: name, Args: encoded}}})
}

// Ask suspends the turn until a person answers a question.
func (*Turn) Ask(ctx context.Context, question string) (string, error) {
	return suspendFor[string](ctx, &call{kind: "wait", name: "ask", args: question}, &workerv1.Wait{Kind: &workerv1.Wait_Ask{Ask: valid(question)}})
}

// Sleep suspends the turn for a time, which must be the same in each replay.
func (*Turn) Sleep(ctx context.Context, length time.Duration, options ...WaitOption) error {
	return sleep(ctx, length.String(), &workerv1.Sleep{Length: &workerv1.Sleep_Seconds{Seconds: max(length, 0).Seconds()}}, options)
}

// SleepUntil suspends the turn until a time, which must be the same in each replay. See [Turn.Now].
func (*Turn) SleepUntil(ctx context.Context, end time.Time, options ...WaitOption) error {
	until := end.UTC().Format(time.RFC3339Nano)
	return sleep(ctx, until, &workerv1.Sleep{Length: &workerv1.Sleep_Until{Until: until}}, options)
}

func sleep(ctx context.Context, args string, length *workerv1.Sleep, options []WaitOption) error {
	_, err := suspendFor[*struct{}](ctx, &call{kind: "wait", name: "sleep", args: args},
		&workerv1.Wait{Kind: &workerv1.Wait_Sleep{Sleep: length}, Steerable: slices.Contains(options, Steerable())})
	return err
}

// WaitForSignal suspends the turn until the mission has a signal of that name, and returns its payload.
// After timeout, unless that is 0, it fails with [ErrSignalTimeout].
func WaitForSignal[T any](ctx context.Context, name string, timeout time.Duration, options ...WaitOption) (T, error) {
	signal := &workerv1.Signal{Name: name}
	if timeout != 0 {
		signal.TimeoutSeconds = new(max(timeout, 0).Seconds())
	}
	return suspendFor[T](ctx, &call{kind: "signal", name: name},
		&workerv1.Wait{Kind: &workerv1.Wait_Signal{Signal: signal}, Steerable: slices.Contains(options, Steerable())})
}

// Delegate suspends the turn while one of [Turn.Delegates], given by its id or name, does a mission.
// It returns that mission's result, or [ErrDelegateFailed].
func (*Turn) Delegate(ctx context.Context, agent, input string) (string, error) {
	return suspendFor[string](ctx, &call{kind: "delegation", name: agent, args: input},
		&workerv1.Wait{Kind: &workerv1.Wait_Delegate{Delegate: &workerv1.Child{Agent: agent, Input: valid(input)}}})
}

func suspendFor[R any](ctx context.Context, c *call, wait *workerv1.Wait) (R, error) {
	p, err := placeOf(ctx)
	if err != nil {
		return *new(R), err
	}
	c.wait, c.begin = wait, func() { wait.Id, p.run.waits = c.id, append(p.run.waits, c) }
	return outcomeOf[R](ctx, p, c)
}
