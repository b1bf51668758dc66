package jobs

import (
	"context"
	"fmt"

	"github.com/houston/houston/internal/store/stream"
)

// Hastener gives a way to end the lease of the job at a position, for one who never had its delivery.
func Hastener(ctx context.Context, s *stream.Stream, queue string) (hasten func(position uint64), err error) {
	info, err := Info(ctx, s, queue)
	if err != nil {
		return nil, err
	}
	return func(position uint64) {
		// NATS finds the job by its position, and asks of the delivery's number only that it is above the floor.
		answers := fmt.Sprintf("$JS.ACK.%s.%s.1.%d.%d.0.0", s.Name, queue, position, info.Delivered.Consumer+1)
		Job{conn: s.Conn, answers: answers}.Answer(Later(0))
	}, nil
}
