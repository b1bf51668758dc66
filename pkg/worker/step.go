package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/worker/internal/probe"
)

// Step runs fn with arg once, and stores its outcome. A replay gets that outcome, and does not run fn. So the
// result is always what is read back from its JSON, and an error of fn's is always a [*Failure].
//
// If a crash, a timeout or the end of ctx cuts fn short, the error is [ErrOutcomeUnknown], unless the step is
// [Idempotent]. The name and arg tell the step from others, so they must be the same in each replay.
func Step[A, R any](ctx context.Context, name string, fn func(context.Context, A) (R, error), arg A, options ...StepOption) (R, error) {
	p, err := placeOf(ctx)
	if err != nil {
		return *new(R), err
	}
	s := &step{place: p, call: call{kind: "step", name: name, args: fixedForm(arg)}}
	for _, option := range options {
		option.applyTo(&s.stepOptions)
	}
	s.begin = func() { s.launch(ctx) }
	s.fn = func(ctx context.Context) (string, bool, error) {
		value, err := fn(ctx, arg)
		if err != nil {
			return "", true, err
		}
		encoded, err := encode(value)
		if err != nil {
			err = &Failure{Type: "BadResult", Message: fmt.Sprintf("the step %q ran, but its result is not JSON: %v", name, err)}
		} else if len(encoded) > maxStepResult {
			err = &Failure{Type: "BadResult", Message: fmt.Sprintf("the step %q ran, but its result is too large: %d bytes, and the limit is 4 MiB", name, len(encoded))}
		}
		return encoded, false, err
	}
	return outcomeOf[R](ctx, p, &s.call)
}

// Do is [Step] for a function with no result.
func Do[A any](ctx context.Context, name string, fn func(context.Context, A) error, arg A, options ...StepOption) error {
	_, err := Step(ctx, name, func(ctx context.Context, arg A) (*struct{}, error) { return nil, fn(ctx, arg) }, arg, options...)
	return err
}

func outcomeOf[R any](ctx context.Context, p place, c *call) (result R, err error) {
	encoded, err := p.await(ctx, c)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal([]byte(encoded), &result); err != nil {
		return result, fmt.Errorf("the stored result of the %s %q does not fit %T: %w", c.kind, c.name, result, err)
	}
	return result, nil
}

// StepInfo describes the step that is running.
type StepInfo struct {
	Name string
	// Key is the same in each attempt, on any worker. Give it to outside services as an idempotency key.
	Key string
	// Attempt counts from 1.
	Attempt int
}

// CurrentStep is the step that ctx is in, or the zero value.
func CurrentStep(ctx context.Context) StepInfo {
	if p, _ := ctx.Value(placeKey{}).(place); p.attempt != nil {
		return p.attempt.StepInfo
	}
	return StepInfo{}
}

type attempt struct {
	StepInfo
	// over keeps an attempt that was given up from writing. The run's lock guards it.
	over bool
}

type step struct {
	place
	call
	stepOptions
	// fn gives the result in JSON, or an error and whether another attempt may follow it.
	fn func(context.Context) (result string, retriable bool, err error)
}

// launch has the run's lock, so that steps are stored in the order of their calls.
func (s *step) launch(ctx context.Context) {
	s.run.running++
	switch {
	case s.starts > 0 && !s.idempotent:
		s.end("", s.unknown("its worker stopped"))
	case ctx.Err() != nil:
		// This is stored too, since a replay may come here before its context has ended.
		s.run.outbox.add(parcel{entry: s.startEntry()})
		s.end("", fmt.Errorf("the step %q was not run: %w", s.name, ctx.Err()))
	default:
		number, started := s.starts+1, s.start()
		s.run.spawn(fmt.Sprintf("the step %q", s.name), func() { s.perform(ctx, number, started) })
	}
}

func (s *step) startEntry() *workerv1.Entry {
	return &workerv1.Entry{Body: &workerv1.Entry_Start{Start: &workerv1.Start{Id: s.id, Name: s.name, Args: shownArgs(s.args), Hidden: s.hidden}}}
}

// start queues an attempt's start. The attempt may run once the channel gives.
func (s *step) start() <-chan *workerv1.Receipt {
	if !s.idempotent {
		return s.run.store(parcel{entry: s.startEntry()})
	}
	s.run.outbox.add(parcel{entry: s.startEntry()})
	now := make(chan *workerv1.Receipt)
	close(now)
	return now
}

func (s *step) perform(ctx context.Context, number int, started <-chan *workerv1.Receipt) {
	for ; ; number, started = number+1, s.start() {
		select {
		case <-started:
		case <-s.run.ctx.Done():
		}
		if s.run.ctx.Err() != nil {
			return
		}
		result, retriable, err := s.try(ctx, number)
		if err == nil || !retriable || !s.retry.allows(number, err) || !pace.Pause(ctx, probe.From(ctx).Delay(s.retry.delay(number))) {
			s.end(result, err)
			return
		}
	}
}

func (s *step) try(ctx context.Context, number int) (string, bool, error) {
	inside := s.place
	inside.attempt = &attempt{StepInfo: StepInfo{Name: s.name, Key: s.id, Attempt: number}}
	defer s.run.change(func() { inside.attempt.over = true })
	timed, cancel := context.WithCancel(context.WithValue(ctx, placeKey{}, inside))
	defer cancel()
	defer context.AfterFunc(s.run.ctx, cancel)() // ctx may have been made to outlast the function's.
	if s.timeout > 0 {
		defer time.AfterFunc(s.timeout, cancel).Stop()
	}
	var (
		result    string
		retriable bool
		err       error
	)
	probe.From(ctx).Ran(s.name)
	select {
	case <-s.run.spawn(fmt.Sprintf("the step %q", s.name), func() { result, retriable, err = s.fn(timed) }):
		if err == nil || timed.Err() == nil {
			return result, retriable, err
		}
	case <-timed.Done():
	}
	switch {
	case ctx.Err() != nil:
		return "", false, s.unknown("it was canceled")
	case s.idempotent:
		return "", true, &Failure{Type: "StepTimeout", Message: fmt.Sprintf("the step %q timed out after %s", s.name, s.timeout)}
	default:
		return "", false, s.unknown(fmt.Sprintf("it timed out after %s", s.timeout))
	}
}

func (s *step) unknown(why string) error {
	return &Failure{Type: ErrOutcomeUnknown.Type, Message: fmt.Sprintf("the step %q may or may not have taken effect: %s", s.name, why)}
}

// end stores the outcome, which the function then gets from the journal as a replay would.
func (s *step) end(result string, err error) {
	r, end := s.run, &workerv1.End{Id: s.id, Result: result}
	if r.ctx.Err() != nil {
		return
	} else if err != nil {
		end.Result, end.Failure = "", storedFailure(err)
	}
	r.outbox.add(parcel{entry: &workerv1.Entry{Body: &workerv1.Entry_End{End: end}}, stored: func(*workerv1.Receipt) {
		r.change(func() {
			r.running--
			r.journal = append(r.journal, &workerv1.Record{Body: &workerv1.Record_End{End: end}})
		})
	}})
}
