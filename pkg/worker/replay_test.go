package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/pkg/worker"
	"github.com/houston/houston/pkg/worker/workertest"
)

// slowly gives its argument after as many seconds.
func slowly(_ context.Context, seconds int) (int, error) {
	time.Sleep(time.Duration(seconds) * time.Second)
	return seconds, nil
}

func TestGoroutinesGetTheirOwnResultsInTheStoredOrder(t *testing.T) {
	var orders [][]int
	got := run(t, func(ctx context.Context, turn *worker.Turn) ([]int, error) {
		results, finished := make([]int, 4), make(chan int, 4)
		group, grouped := errgroup.WithContext(ctx)
		for i, seconds := range []int{3, 1, 4, 2} {
			group.Go(func() (err error) {
				results[i], err = worker.Step(grouped, "fetch", slowly, seconds)
				finished <- seconds
				return errors.Join(err, turn.Sleep(grouped, time.Duration(seconds)*time.Hour))
			})
		}
		err := group.Wait()
		orders = append(orders, []int{<-finished, <-finished, <-finished, <-finished})
		return results, err
	})
	if got.Result != "[3,1,4,2]" || got.Runs["fetch"] != 4 || got.Waited != 4*time.Hour || fmt.Sprint(orders) != fmt.Sprint(slices.Repeat([][]int{{1, 2, 3, 4}}, 5)) {
		t.Errorf("got %+v, in the orders %v", got, orders)
	}
}

func TestGoroutinesWhoseCallsCannotBeToldApartAreRefused(t *testing.T) {
	got := run(t, func(ctx context.Context, _ *worker.Turn) (string, error) {
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() { _, _ = worker.Step(ctx, "fetch", slowly, 1) })
		}
		both.Wait()
		return "done", nil
	})
	if !strings.Contains(got.Error, `two goroutines called the step "fetch"`) {
		t.Errorf("got %+v", got)
	}
}

func TestBranchesKeepTheirResultsAndTextThroughAnyCrash(t *testing.T) {
	agent := func(ctx context.Context, turn *worker.Turn) ([]int, error) {
		return worker.All(ctx, []int{3, 1, 2}, func(ctx context.Context, seconds int) (int, error) {
			begun := turn.Text(ctx, fmt.Sprint(seconds))
			// Only its branch tells this step from the others.
			result, err := worker.Step(ctx, "fetch", func(ctx context.Context, _ string) (int, error) { return slowly(ctx, seconds) }, "", worker.Idempotent())
			return result, errors.Join(begun, err, turn.Text(ctx, fmt.Sprint(seconds)), turn.Sleep(ctx, time.Hour))
		})
	}
	synctest.Test(t, func(t *testing.T) {
		for got := range workertest.Crashes(t, agent, workertest.Script{}) {
			if got.Result != "[3,1,2]" || got.Text != "312123" {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func TestTheLoserOfARaceIsGivenUp(t *testing.T) {
	got := run(t, func(ctx context.Context, turn *worker.Turn) (int, error) {
		racing, won := context.WithCancel(ctx)
		_, _ = worker.All(racing, []time.Duration{time.Hour, time.Minute}, func(ctx context.Context, length time.Duration) (int, error) {
			defer won()
			return 0, turn.Sleep(ctx, length)
		})
		result, err := worker.Step(ctx, "next", echo, 7)
		return result, errors.Join(err, turn.Sleep(ctx, time.Second))
	})
	if got.Result != "7" || got.Waited != time.Minute+time.Second || got.Runs["next"] != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestALoopThatIgnoresErrorsDoesNotDefeatASuspension(t *testing.T) {
	got := run(t, func(ctx context.Context, turn *worker.Turn) (int, error) {
		for turn.Sleep(ctx, time.Hour) != nil {
			_, _ = worker.Step(ctx, "clean up", echo, 0)
		}
		return 7, nil
	})
	if got.Result != "7" || got.Runs["clean up"] != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAStepThatOutlastsTheFunctionIsLetEnd(t *testing.T) {
	var stopped error
	got := run(t, func(ctx context.Context, _ *worker.Turn) (string, error) {
		begun := make(chan struct{})
		go func() {
			_ = worker.Do(ctx, "pay", func(ctx context.Context, _ int) error {
				close(begun)
				time.Sleep(time.Second)
				stopped = ctx.Err()
				return nil
			}, 0)
		}()
		<-begun
		return "done", nil
	})
	if got.Result != "done" || stopped != nil {
		t.Errorf("got %+v, and the step's context ended with %v", got, stopped)
	}
}

func TestValuesThatDifferInAReplayAreNamed(t *testing.T) {
	runs := 0
	got := run(t, func(ctx context.Context, turn *worker.Turn) (int, error) {
		runs++
		_, err := worker.Step(ctx, "pay", echo, runs)
		return 0, errors.Join(err, turn.Sleep(ctx, time.Hour))
	})
	if !strings.Contains(got.Error, `it called "pay" here before, but now it called the step "pay" with other arguments`) || got.Runs["pay"] != 1 {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkStepAndItsReplay(b *testing.B) {
	got := workertest.Run(b, func(ctx context.Context, turn *worker.Turn) (string, error) {
		for i := range b.N {
			if _, err := worker.Step(ctx, "count", echo, i); err != nil {
				return "", err
			}
		}
		return "done", turn.Sleep(ctx, time.Hour)
	}, workertest.Script{})
	if got.Result != "done" || got.Runs["count"] != b.N {
		b.Errorf("got %+v", got)
	}
}
