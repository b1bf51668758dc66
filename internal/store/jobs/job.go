// Package jobs is the work queues that the instances of a service share. A job is a stored message,
// and stays under a lease until it is answered, so whatever an instance leaves comes again.
package jobs

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// The names of the queues.
const (
	// Runners has the commands.
	Runners = "runners"
	// Webhookers has the endings, and the deliveries that are due.
	Webhookers = "webhookers"
	// Erasers has each delete and removal until its text is gone from NATS's files.
	Erasers = "erasers"
	// Expirers has retention's work, so that no delete waits behind it.
	Expirers = "expirers"
)

// Of names a stream's queues.
func Of(streamName string) []string {
	switch streamName {
	case layout.BlobStream:
		return nil
	case layout.ControlStream:
		return []string{Erasers}
	case layout.DeliveryStream:
		return []string{Webhookers}
	}
	return []string{Runners, Webhookers, Erasers, Expirers}
}

// Job is a message from a queue. Unless it is kept or answered, it is delivered again, to any
// instance, after the queue's lease.
type Job struct {
	stream.Message
	// Record is the message decoded, if it is an event and whoever sorted the job had to read it.
	Record *events.Record
	// Deliveries counts this delivery and the earlier ones.
	Deliveries uint64
	// LetGo is set by [Worker.Work], and ends its renewals early, for a job that another has taken over.
	LetGo func()

	conn            *nats.Conn
	stream, answers string
}

// Answer is what becomes of a job. It may be lost, and then the job is delivered again.
type Answer string

const (
	// Done removes the job for everyone, and with it the means of recovery.
	Done Answer = "+ACK"
	// Keep renews the job's lease.
	Keep Answer = "+WPI"
	// Lapse says nothing, so the job comes again when its lease ends, unless another instance keeps it.
	Lapse Answer = ""
)

// Later offers the job again after a delay.
func Later(delay time.Duration) Answer {
	if delay > 0 {
		return Answer("-NAK " + delay.String())
	}
	return "-NAK"
}

// Answer speaks JetStream's protocol itself, since a job may have been delivered to another instance.
func (j Job) Answer(answer Answer) {
	if answer != Lapse {
		_ = j.conn.Publish(j.answers, []byte(answer))
	}
}

// Info is how far a queue has come.
func Info(ctx context.Context, s *stream.Stream, queue string) (*jetstream.ConsumerInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, stream.Patience)
	defer cancel()
	consumer, err := s.JS.Consumer(ctx, s.Name, queue)
	if err != nil {
		return nil, fmt.Errorf("%w: read queue %s of %s: %w", stream.ErrUnavailable, queue, s.Name, err)
	}
	return consumer.CachedInfo(), nil
}
