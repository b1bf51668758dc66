package eventlog

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Receipt is a job without its message, which any instance can turn back into the job.
type Receipt struct {
	Stream     string `json:"stream"`
	Position   uint64 `json:"position"`
	Deliveries uint64 `json:"deliveries"`
	// Operation tells the message from another at its position, after a restore.
	Operation string `json:"operation"`
	// Answers is the subject on which the job is kept and settled.
	Answers string `json:"answers"`
}

// Receipt stands for the job while it waits.
func (j Job) Receipt() Receipt {
	return Receipt{Stream: j.stream, Position: j.Position, Deliveries: j.Deliveries, Operation: j.OperationID(), Answers: j.answers}
}

// Resume renews a job's lease and reads its message again. The job can be answered even after an error.
func (l *Log) Resume(ctx context.Context, receipt Receipt) (job Job, err error) {
	job = Job{Deliveries: receipt.Deliveries, conn: l.conn, stream: receipt.Stream, answers: receipt.Answers}
	job.Keep()
	job.Message, err = l.stream(receipt.Stream).At(ctx, receipt.Position)
	if err == nil && job.OperationID() != receipt.Operation {
		err = ErrNotFound
	}
	return job, err
}

func (s *Stream) waitingSubject(queue string) string {
	return "houston.waiting." + s.name + "." + queue
}

// ReportWaiting tells whoever asks, until stop, how many of the jobs that a queue has handed out
// still wait for room. JetStream cannot tell those from the ones under way.
func (s *Stream) ReportWaiting(queue string, count func(stream string) int) (stop func()) {
	// It fails only on a closed connection, which has no jobs to report.
	subscription, _ := s.conn.QueueSubscribe(s.waitingSubject(queue), queue, func(question *nats.Msg) {
		_ = question.Respond([]byte(strconv.Itoa(count(s.name))))
	})
	return func() { _ = subscription.Unsubscribe() }
}

// backlog splits a queue's unfinished jobs into those that wait for an instance, and those that are
// under way or put off.
func (s *Stream) backlog(ctx context.Context, queue *jetstream.ConsumerInfo) (waiting uint64, taken int) {
	inLine := 0
	if queue.NumAckPending > 0 {
		ctx, cancel := context.WithTimeout(ctx, replicaTimeout)
		defer cancel()
		if answer, err := s.conn.RequestWithContext(ctx, s.waitingSubject(queue.Name), nil); err == nil {
			inLine, _ = strconv.Atoi(string(answer.Data))
		} else if errors.Is(err, nats.ErrNoResponders) && queue.Name == "runners" {
			inLine = queue.NumAckPending // With no runner to take them, all turns wait.
		}
	}
	inLine = min(inLine, queue.NumAckPending)
	return queue.NumPending + uint64(inLine), queue.NumAckPending - inLine
}
