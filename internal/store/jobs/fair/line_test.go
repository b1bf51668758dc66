package fair

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/status"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

// longLease never ends within a test, so what happens under it owes nothing to a redelivery.
const longLease, shortLease = time.Hour, 200 * time.Millisecond

// rig has jobs named "org need number", which run until the test finishes them.
type rig struct {
	t       *testing.T
	cluster *natstest.Cluster
	log     *store.Log
	lease   time.Duration
	begun   chan begun
	count   int
}

type begun struct {
	name, by string
	finish   func()
}

func newRig(t *testing.T, cluster *natstest.Cluster, lease time.Duration) *rig {
	return &rig{t: t, cluster: cluster, log: cluster.Log(), lease: lease, begun: make(chan begun, 100)}
}

// instance serves the need "any", and that which is its own name.
func (r *rig) instance(name string, size int) (conn *nats.Conn, drain func()) {
	conn = r.cluster.Connect()
	log, err := store.Open(r.t.Context(), conn)
	if err != nil {
		r.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(r.t.Context())
	line, err := Join(ctx, Options{
		Log: log, Name: "test", Worker: &jobs.Worker{Queue: "test", Lease: r.lease}, Size: size,
		Sort: func(job jobs.Job) (Demand, bool) {
			words := strings.Fields(string(job.Data))
			return Demand{Org: words[0], Need: []byte(words[1])}, true
		},
		Serves: func(d Demand) bool { return string(d.Need) == "any" || string(d.Need) == name },
		Do: func(job jobs.Job) jobs.Answer {
			running, finish := context.WithCancel(ctx)
			r.begun <- begun{string(job.Data), name, finish}
			<-running.Done()
			return jobs.Done
		},
	})
	if err != nil {
		r.t.Fatal(err)
	}
	var consuming sync.WaitGroup
	joined := make(chan struct{})
	consuming.Go(func() { line.Consume(log.Deliveries, "houston.delivery.>", func() { close(joined) }) })
	drain = func() { cancel(); consuming.Wait(); line.Leave() }
	r.t.Cleanup(drain)
	<-joined
	return conn, drain
}

func (r *rig) submit(count int, kind string) {
	for range count {
		r.count++
		subject := fmt.Sprint("houston.delivery.", r.count)
		write := stream.Write{Subject: subject, Guard: subject, OperationID: ids.New(ids.Long), Data: fmt.Append(nil, kind, " ", r.count)}
		if _, err := r.log.Deliveries.Append(r.t.Context(), write); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) next() begun {
	r.t.Helper()
	select {
	case job := <-r.begun:
		return job
	case <-time.After(time.Minute):
		r.t.Fatal("no job began")
		return begun{}
	}
}

func (r *rig) expect(name, by string) begun {
	r.t.Helper()
	job := r.next()
	if job.name != name || job.by != by {
		r.t.Fatalf("%s began %q, want %s and %q", job.by, job.name, by, name)
	}
	return job
}

// awaitFigures waits until every job has been handed out, and status shows these figures.
func (r *rig) awaitFigures(waiting uint64, taken int) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		info, err := jobs.Info(r.t.Context(), r.log.Deliveries, "test")
		queues, _ := status.Queues(r.t.Context(), r.log, "HOUSTON_DELIVERIES")
		if err == nil && info.NumPending == 0 && len(queues) == 1 && queues[0].Waiting == waiting && queues[0].Taken == taken {
			return
		} else if time.Now().After(deadline) {
			r.t.Fatalf("got %+v, want %d waiting and %d taken", queues, waiting, taken)
		}
	}
}

func TestBacklogIsPassedByOthersAndSharedInOrder(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		r := newRig(t, cluster, longLease)
		r.instance("full", 2)
		r.submit(10, "greedy any")
		r.expect("greedy any 1", "full")
		r.submit(1, "other any")
		r.expect("other any 11", "full")
		r.awaitFigures(9, 2)

		// The idle instance gets what the full one keeps, and later jobs do not pass those.
		r.instance("idle", 1)
		job := r.expect("greedy any 2", "idle")
		r.submit(4, "greedy any")
		r.awaitFigures(12, 3)
		for _, number := range []int{3, 4, 5, 6, 7, 8, 9, 10, 12, 13, 14, 15} {
			job.finish()
			job = r.expect(fmt.Sprint("greedy any ", number), "idle")
		}
		r.awaitFigures(0, 3)
	})
}

func TestWaitingJobsOutliveTheirKeeper(t *testing.T) {
	for name, lease := range map[string]time.Duration{"drained": longLease, "killed": shortLease} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, natstest.Start(t, 1), lease)
			conn, drain := r.instance("first", 1)
			r.submit(1, "a first")
			r.expect("a first 1", "first")
			r.submit(3, "a second")
			r.awaitFigures(3, 1)
			if name == "killed" {
				conn.Close()
			}
			drain()
			r.instance("second", 8)
			got := []string{r.next().name, r.next().name, r.next().name}
			if slices.Sort(got); !slices.Equal(got, []string{"a second 2", "a second 3", "a second 4"}) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestJobsThatTheirKeeperCannotDoGoToAnotherInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), longLease)
	r.instance("lacking", 8)
	r.submit(2, "a able")
	r.awaitFigures(2, 0)
	r.instance("able", 1)
	r.expect("a able 1", "able").finish()
	r.expect("a able 2", "able")
}

func TestJobWaitsForTheBusyInstanceThatServesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), shortLease)
	r.instance("lacking", 8)
	r.submit(2, "a able")
	r.awaitFigures(2, 0)
	r.instance("able", 1)
	// On a busy machine so short a lease may lapse, and then either comes first.
	first := r.next()
	other := map[string]string{"a able 1": "a able 2", "a able 2": "a able 1"}[first.name]
	if first.by != "able" {
		t.Fatalf("%s began %q", first.by, first.name)
	}

	// A later job that nobody serves is given up on, while the earlier one still waits for room.
	r.submit(1, "a nobody")
	if job := r.next(); job.name != "a nobody 3" {
		t.Fatalf("%s began %q", job.by, job.name)
	}
	first.finish()
	r.expect(other, "able")
}

func TestLongBacklogIsRenewedLessOften(t *testing.T) {
	t.Parallel()
	log := natstest.Start(t, 1).Log()
	answers, _ := log.Conn.SubscribeSync("answers")
	unread, cancel := context.WithCancel(t.Context())
	cancel() // Only its answers matter.
	job, _ := jobs.Resume(unread, log.Streams, jobs.Receipt{Stream: "HOUSTON_DELIVERIES", Answers: "answers"})
	_, _ = answers.NextMsg(time.Minute)
	for backlog, want := range map[int]string{1000: "+WPI", 2100: "-NAK 3s", maxWaiting: "-NAK 8s"} {
		l := &Line{Options: Options{Worker: &jobs.Worker{Lease: time.Second}}, backlog: map[string]int{"": backlog}}
		l.renew(&ticket{job: job}, time.Now())
		if answer, err := answers.NextMsg(time.Minute); err != nil || string(answer.Data) != want {
			t.Errorf("at %d: got %v, %v, want %s", backlog, answer, err, want)
		}
	}
}
