package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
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
func Resume(ctx context.Context, streams *layout.Streams, receipt Receipt) (job Job, err error) {
	job = Job{Deliveries: receipt.Deliveries, conn: streams.Conn, stream: receipt.Stream, answers: receipt.Answers}
	job.Answer(Keep)
	job.Message, err = streams.Named(receipt.Stream).At(ctx, receipt.Position)
	if err == nil && job.OperationID() != receipt.Operation {
		err = stream.ErrNotFound
	}
	return job, err
}

func waitingSubject(s *stream.Stream, queue string) string {
	return "houston.waiting." + s.Name + "." + queue
}

// ReportWaiting tells whoever asks, until stop, how many of the jobs that a queue has handed out
// still wait for room, or which of some do not. JetStream cannot tell those from the ones under way.
func ReportWaiting(s *stream.Stream, queue string, count func(stream string) int, waits func(stream string, position uint64) bool) (stop func()) {
	// It fails only on a closed connection, which has no jobs to report.
	subscription, _ := s.Conn.QueueSubscribe(waitingSubject(s, queue), queue, func(question *nats.Msg) {
		var positions []uint64
		if json.Unmarshal(question.Data, &positions) != nil {
			_ = question.Respond([]byte(strconv.Itoa(count(s.Name))))
			return
		}
		rest, _ := json.Marshal(slices.DeleteFunc(positions, func(position uint64) bool { return waits(s.Name, position) })) // They are numbers.
		_ = question.Respond(rest)
	})
	return func() { _ = subscription.Unsubscribe() }
}

// NotWaiting leaves out of some positions those whose jobs an instance knows to wait for room.
func NotWaiting(ctx context.Context, s *stream.Stream, queue string, positions []uint64) (rest []uint64) {
	const perQuestion = 16 << 10 // They stay well under a stock max_payload.
	ctx, cancel := context.WithTimeout(ctx, stream.ReplicaTimeout)
	defer cancel()
	for some := range slices.Chunk(positions, perQuestion) {
		question, _ := json.Marshal(some) // They are numbers.
		if answer, err := s.Conn.RequestWithContext(ctx, waitingSubject(s, queue), question); err == nil {
			var fewer []uint64
			if json.Unmarshal(answer.Data, &fewer) == nil {
				some = fewer
			}
		}
		rest = append(rest, some...)
	}
	return rest
}

// Backlog splits a queue's unfinished jobs into those that wait for an instance, and those that are
// under way or put off.
func Backlog(ctx context.Context, s *stream.Stream, queue *jetstream.ConsumerInfo) (waiting uint64, taken int) {
	inLine := 0
	if queue.NumAckPending > 0 {
		ctx, cancel := context.WithTimeout(ctx, stream.ReplicaTimeout)
		defer cancel()
		if answer, err := s.Conn.RequestWithContext(ctx, waitingSubject(s, queue.Name), nil); err == nil {
			inLine, _ = strconv.Atoi(string(answer.Data))
		} else if errors.Is(err, nats.ErrNoResponders) && queue.Name == Runners {
			inLine = queue.NumAckPending // With no runner to take them, all turns wait.
		}
	}
	inLine = min(inLine, queue.NumAckPending)
	return queue.NumPending + uint64(inLine), queue.NumAckPending - inLine
}
