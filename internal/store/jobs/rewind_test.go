package jobs_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestAQueuePastItsStreamsEndSkipsNoJob(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log := cluster.Log()
		var taken []<-chan jobs.Job
		for _, queue := range jobs.Of(log.Partition(0).Name) {
			taken = append(taken, consume(t, log, &jobs.Worker{Queue: queue, Lease: time.Minute}))
			// In a cluster, a new queue is confirmed before every server has a route to it.
			overshoot := func() error { return jobs.RewindTo(t.Context(), log.Partition(0), queue, 100) }
			if err := overshoot(); err != nil && overshoot() != nil {
				t.Fatal(err)
			}
		}
		skipped := submit(t, log)
		if err := jobs.Rewind(t.Context(), log.Partition(0)); err != nil {
			t.Fatal(err)
		}
		for _, queue := range taken {
			if got := receive(t, queue).Position; got != skipped {
				t.Errorf("got the job at %d, want that at %d", got, skipped)
			}
		}
	})
}

func TestOnlyATurnWithoutItsJobWindsTheQueueBack(t *testing.T) {
	queue := &jetstream.ConsumerInfo{AckFloor: jetstream.SequenceInfo{Stream: 10}, Delivered: jetstream.SequenceInfo{Stream: 20}, NumAckPending: 2}
	for _, c := range []struct {
		open []uint64
		from uint64
	}{{nil, 0}, {[]uint64{11, 20, 21, 22}, 0}, {[]uint64{11, 15, 20}, 11}, {[]uint64{10}, 10}, {[]uint64{11, 4}, 4}} {
		if got := jobs.FirstDropped(queue, c.open); got != c.from {
			t.Errorf("with the turns %v open, it goes back to %d, want %d", c.open, got, c.from)
		}
	}
}
