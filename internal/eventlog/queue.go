package eventlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/pkg/events"
)

// pullWait bounds one pull, and so how long a pull that a restarted server forgot is waited for.
const pullWait = 2 * time.Second

// Queue is a durable consumer that the instances of a service share.
type Queue struct {
	stream   *Stream
	consumer jetstream.Consumer
}

// Job is a message from a queue. Unless it is kept or settled, it is delivered again, to any
// instance, after the queue's lease.
type Job struct {
	Message
	// Deliveries counts this delivery and the earlier ones.
	Deliveries uint64

	conn            *nats.Conn
	stream, answers string
}

// ClassSubject matches one class of event in a whole partition.
func ClassSubject(partition int, class events.Class) string {
	return events.Agent{Partition: partition, Org: "*", ID: "*"}.Subject(class)
}

// Queue creates or joins the queue of all the stream's messages on a subject, from the first.
func (s *Stream) Queue(ctx context.Context, name, subject string, lease time.Duration) (*Queue, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	consumer, err := s.js.CreateOrUpdateConsumer(ctx, s.name, forThisFormat(jetstream.ConsumerConfig{
		Durable:       name,
		FilterSubject: subject,
		DeliverPolicy: jetstream.DeliverAllPolicy,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       lease,
		MaxDeliver:    -1,
		// Running, waiting and delayed jobs all count as pending, so a cap would stall everyone else.
		MaxAckPending: -1,
	}))
	if refusedWith(err, jetstream.JSErrCodeConsumerCreate) {
		// It may be an older format's that NATS had forgotten during the upgrade. The caller tries again.
		err = errors.Join(err, s.log.remakeQueue(ctx, s.name, name))
	}
	if err != nil {
		return nil, fmt.Errorf("join queue %s of %s: %w", name, s.name, err)
	}
	return &Queue{stream: s, consumer: consumer}, nil
}

// Pull hands over up to room jobs as they arrive, and returns after that many or a short wait.
func (q *Queue) Pull(ctx context.Context, room int, take func(Job)) error {
	wait, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	batch, err := q.consumer.Fetch(room, jetstream.FetchContext(wait), jetstream.FetchPriorityGroup(pullGroup))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		meta, err := msg.Metadata()
		if err != nil {
			continue
		}
		job := Job{Message: messageOf(msg, meta), Deliveries: meta.NumDelivered, conn: q.stream.conn, stream: q.stream.name, answers: msg.Reply()}
		if q.stream.confirm(ctx, job.Message) == nil {
			take(job)
		}
	}
	if wait.Err() != nil {
		return nil
	}
	return batch.Error()
}

// The three answers to a job may be lost, and then it is delivered again, so none has an error.

// Keep renews the job's lease.
func (j Job) Keep() { j.answer("+WPI") }

// Done removes the job for everyone, and with it the means of recovery.
func (j Job) Done() { j.answer("+ACK") }

// Later offers the job again after a delay.
func (j Job) Later(delay time.Duration) {
	if delay > 0 {
		j.answer("-NAK " + delay.String())
	} else {
		j.answer("-NAK")
	}
}

// answer speaks JetStream's protocol itself, since a job may have been delivered to another instance.
func (j Job) answer(word string) { _ = j.conn.Publish(j.answers, []byte(word)) }
