package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/pkg/worker"
	"github.com/houston/houston/pkg/worker/workertest"
)

func echo[T any](_ context.Context, value T) (T, error) { return value, nil }

// run has a clock of its own, on which the worker's short pauses are never late.
func run[R any](t *testing.T, agent func(context.Context, *worker.Turn) (R, error)) (outcome workertest.Outcome) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { outcome = workertest.Run(t, agent, workertest.Script{}) })
	return outcome
}

type DeclinedError struct{ Code int }

func (e *DeclinedError) Error() string { return fmt.Sprint("declined with ", e.Code) }

func TestAStoredErrorIsStillFoundByIsAndAs(t *testing.T) {
	got := run(t, func(ctx context.Context, turn *worker.Turn) (string, error) {
		err := worker.Do(ctx, "pay", func(context.Context, int) error {
			_, missing := os.Stat(filepath.Join(t.TempDir(), "card"))
			return fmt.Errorf("pay: %w, %w, %w", &DeclinedError{51}, io.EOF, missing)
		}, 0)
		if err := turn.Sleep(ctx, time.Hour); err != nil {
			return "", err
		}
		declined, found := errors.AsType[*DeclinedError](err)
		if !found || declined.Code != 51 || !errors.Is(err, io.EOF) || !errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrClosedPipe) || errors.Is(err, worker.ErrOutcomeUnknown) {
			t.Errorf("the replay got %#v", err)
		}
		return "", err
	})
	if !strings.HasPrefix(got.Error, "DeclinedError: pay: declined with 51, EOF") || got.Runs["pay"] != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestTheFirstRunGetsWhatAReplayWould(t *testing.T) {
	type order struct {
		ID     uint64
		secret string
	}
	got := run(t, func(ctx context.Context, _ *worker.Turn) (string, error) {
		found, err := worker.Step(ctx, "look", echo, order{1<<63 + 1, "lost"})
		return fmt.Sprint(found), err
	})
	if got.Result != "{9223372036854775809 }" {
		t.Errorf("got %+v", got)
	}
}

func TestRetryPicksItsErrors(t *testing.T) {
	got := run(t, func(ctx context.Context, _ *worker.Turn) (string, error) {
		return "", worker.Do(ctx, "pay", func(ctx context.Context, _ int) error {
			return []error{io.EOF, io.EOF, &DeclinedError{51}, nil}[worker.CurrentStep(ctx).Attempt-1]
		}, 0, worker.Retry{Attempts: 9, If: func(err error) bool { return errors.Is(err, io.EOF) }})
	})
	if got.Runs["pay"] != 3 || got.Error != "DeclinedError: declined with 51" {
		t.Errorf("got %+v", got)
	}
}

func TestWhatTheEndOfAContextDidToStepsIsReplayed(t *testing.T) {
	got := run(t, func(ctx context.Context, turn *worker.Turn) ([]bool, error) {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		cut := worker.Do(brief, "cut", func(ctx context.Context, _ int) error { <-ctx.Done(); return ctx.Err() }, 0, worker.Retry{Attempts: 3})
		_, late := worker.Step(brief, "late", echo, 0)
		return []bool{errors.Is(cut, worker.ErrOutcomeUnknown), errors.Is(late, context.DeadlineExceeded)}, turn.Sleep(ctx, time.Hour)
	})
	if got.Result != "[true,true]" || got.Runs["cut"] != 1 || got.Runs["late"] != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAStepThatTimedOutWritesNoMore(t *testing.T) {
	got := run(t, func(ctx context.Context, turn *worker.Turn) (bool, error) {
		wrote := make(chan error)
		err := worker.Do(ctx, "deaf", func(ctx context.Context, _ int) error {
			time.Sleep(time.Minute)
			wrote <- turn.Text(ctx, "late")
			return nil
		}, 0, worker.Timeout(time.Second), worker.Idempotent())
		return errors.Is(err, worker.ErrStepTimeout) && <-wrote != nil, nil
	})
	if got.Result != "true" || got.Text != "" {
		t.Errorf("got %+v", got)
	}
}

func TestMistakesFailTheMissionAndSayWhy(t *testing.T) {
	explode := func(context.Context, int) (int, error) { panic("boom") }
	for want, agent := range map[string]func(context.Context, *worker.Turn) (int, error){
		"panic in the agent: boom":      func(ctx context.Context, _ *worker.Turn) (int, error) { return explode(ctx, 0) },
		`panic in the step "pay": boom`: func(ctx context.Context, _ *worker.Turn) (int, error) { return worker.Step(ctx, "pay", explode, 0) },
		"panic in a branch of worker.All": func(ctx context.Context, _ *worker.Turn) (int, error) {
			_, err := worker.All(ctx, []int{1, 2}, explode)
			return 0, err
		},
		"this context is not a turn's":  func(context.Context, *worker.Turn) (int, error) { return worker.Step(t.Context(), "pay", echo, 0) },
		"a name is 1 to 128 characters": func(ctx context.Context, _ *worker.Turn) (int, error) { return worker.Step(ctx, " ", echo, 0) },
		"must be a struct or a map, not int": func(ctx context.Context, turn *worker.Turn) (int, error) {
			_, err := turn.Approve(ctx, "refund", 10)
			return 0, err
		},
	} {
		if got := run(t, agent); !strings.Contains(got.Error, want) {
			t.Errorf("got %+v, want the error %q", got, want)
		}
	}
}

func TestTextThatIsNotUTF8IsMended(t *testing.T) {
	long := "x" + strings.Repeat("é", 200_000)
	got := run(t, func(ctx context.Context, turn *worker.Turn) (string, error) {
		return "b\xff", turn.Text(ctx, long+"\xff")
	})
	if got.Result != "b\uFFFD" || got.Text != long+"\uFFFD" {
		t.Errorf("got %q, %q and %d bytes of text", got.Result, got.Error, len(got.Text))
	}
}
