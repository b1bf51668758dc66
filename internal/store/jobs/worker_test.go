package jobs_test

import (
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/testkit/natstest"
)

const subject = "houston.count.0.jobs"

// consume returns once the worker has joined its queue.
func consume(t *testing.T, log *store.Log, worker *jobs.Worker) <-chan jobs.Job {
	taken, joined := make(chan jobs.Job, 100), make(chan struct{})
	join := sync.OnceFunc(func() { close(joined) })
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		worker.Consume(t.Context(), log.Partition(0), subject, func() int { join(); return 1 }, func(job jobs.Job) { taken <- job })
	})
	receive(t, joined)
	return taken
}

func submit(t *testing.T, log *store.Log) uint64 {
	t.Helper()
	position, err := log.Partition(0).Put(t.Context(), subject, nil)
	if err != nil {
		t.Fatal(err)
	}
	return position
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return value
}

// answers has what workers tell JetStream about their jobs.
func answers(t *testing.T, log *store.Log) <-chan *nats.Msg {
	heard := make(chan *nats.Msg, 1000)
	if _, err := log.Conn.ChanSubscribe("$JS.ACK.>", heard); err != nil {
		t.Fatal(err)
	}
	return heard
}

func TestAJobIsKeptUntilItsAnswerAndNotDoneTwiceMeanwhile(t *testing.T) {
	t.Parallel()
	log, worker := natstest.Start(t, 1).Log(), &jobs.Worker{Queue: "test", Lease: 200 * time.Millisecond}
	taken, heard := consume(t, log, worker), answers(t, log)
	submit(t, log)
	worker.Work(receive(t, taken), func(job jobs.Job) jobs.Answer {
		for range 2 {
			if answer := jobs.Answer(receive(t, heard).Data); answer != jobs.Keep {
				t.Errorf("a job under way got %q", answer)
			}
		}
		job.Deliveries++
		worker.Work(job, func(jobs.Job) jobs.Answer { t.Error("the job was done twice"); return jobs.Lapse })
		return jobs.Done
	})
	for jobs.Answer(receive(t, heard).Data) != jobs.Done {
		t.Log("one more renewal")
	}
}

func TestAJobThatWasLetGoComesAgainWhileItsWorkGoesOn(t *testing.T) {
	t.Parallel()
	log, worker := natstest.Start(t, 1).Log(), &jobs.Worker{Queue: "test", Lease: 200 * time.Millisecond}
	taken, redone := consume(t, log, worker), false
	submit(t, log)
	worker.Work(receive(t, taken), func(job jobs.Job) jobs.Answer {
		job.LetGo()
		worker.Work(receive(t, taken), func(again jobs.Job) jobs.Answer { redone = again.Position == job.Position; return jobs.Done })
		return jobs.Lapse
	})
	if !redone {
		t.Error("the worker refused the job that it had let go")
	}
}

func TestAWorkerJoinsAgainWhenItsQueueIsGone(t *testing.T) {
	t.Parallel()
	log := natstest.Start(t, 1).Log()
	taken := consume(t, log, &jobs.Worker{Queue: "test", Lease: time.Minute})
	if err := log.JS.DeleteConsumer(t.Context(), log.Partition(0).Name, "test"); err != nil {
		t.Fatal(err)
	}
	if want := submit(t, log); receive(t, taken).Position != want {
		t.Error("another job came")
	}
}
