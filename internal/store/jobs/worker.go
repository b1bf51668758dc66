package jobs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/stream"
)

const (
	// pullWait bounds one pull, and so how long a pull that a restarted server forgot is waited for.
	pullWait = 2 * time.Second
	// RenewalsPerLease leaves room for renewals that are late or lost.
	RenewalsPerLease = 4
)

// Worker is one instance's part in the queues of one name. Every service takes its jobs through
// [Worker.Consume], and does them through [Worker.Work].
type Worker struct {
	Queue string
	// Lease is how long a dead instance's jobs wait for another.
	Lease time.Duration

	// working has the [Receipt] of each job under way, less what differs between its deliveries.
	working sync.Map
}

// Consume hands take the jobs on a stream's subject, from the first, until ctx ends. Before each pull
// it asks room how many to take, which may block. It joins the queue again after an error, since a
// restore may have dropped it.
func (w *Worker) Consume(ctx context.Context, s *stream.Stream, subject string, room func() int, take func(Job)) {
	pace.Repeat(ctx, 200*time.Millisecond, func() error {
		queue, err := w.Join(ctx, s, subject)
		for err == nil && ctx.Err() == nil {
			err = pull(ctx, s, queue, room(), take)
		}
		return err
	}, "cannot take jobs; still trying", "queue", w.Queue, "subject", subject)
}

// Join makes the queue of a stream's subject, unless it is there.
func (w *Worker) Join(ctx context.Context, s *stream.Stream, subject string) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, stream.Patience)
	defer cancel()
	queue, err := s.JS.CreateOrUpdateConsumer(ctx, s.Name, forThisFormat(jetstream.ConsumerConfig{
		Durable:       w.Queue,
		FilterSubject: subject,
		DeliverPolicy: jetstream.DeliverAllPolicy,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       w.Lease,
		MaxDeliver:    -1,
		// Running, waiting and delayed jobs all count as pending, so a cap would stall everyone else.
		MaxAckPending: -1,
	}))
	if stream.RefusedWith(err, jetstream.JSErrCodeConsumerCreate) {
		// It may be an older format's that NATS had forgotten during the upgrade. The next try finds it new.
		err = errors.Join(err, Remake(ctx, s, w.Queue))
	}
	return queue, err
}

// pull hands over up to room jobs as they arrive, and returns after that many or a short wait.
func pull(ctx context.Context, s *stream.Stream, queue jetstream.Consumer, room int, take func(Job)) error {
	wait, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	batch, err := queue.Fetch(room, jetstream.FetchContext(wait), jetstream.FetchPriorityGroup(pullGroup))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		meta, err := msg.Metadata()
		if err != nil {
			continue
		}
		job := Job{Message: stream.MessageOf(msg, meta), Deliveries: meta.NumDelivered, conn: s.Conn, stream: s.Name, answers: msg.Reply()}
		if s.Confirm(ctx, job.Message) == nil {
			take(job)
		}
	}
	if wait.Err() != nil {
		return nil
	}
	return batch.Error()
}

// Work renews a job's lease while do runs, and then sends do's answer. A job that comes again
// meanwhile, as after an election or to an instance that is overloaded, is not done twice.
func (w *Worker) Work(job Job, do func(Job) Answer) {
	id := Receipt{Stream: job.stream, Position: job.Position, Operation: job.OperationID()}
	if _, again := w.working.LoadOrStore(id, nil); again {
		return
	}
	keeping, stop := context.WithCancel(context.Background())
	var renewals sync.WaitGroup
	job.LetGo = sync.OnceFunc(func() {
		stop()
		renewals.Wait() // One that followed the answer would undo its delay.
		w.working.Delete(id)
	})
	renewals.Go(func() {
		for pace.Pause(keeping, w.Lease/RenewalsPerLease) {
			job.Answer(Keep)
		}
	})
	answer := do(job)
	job.LetGo()
	job.Answer(answer)
}
