package eventlog

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

var FirstDropped = firstDropped

func QueueAt(floor, delivered uint64, pending int) *jetstream.ConsumerInfo {
	return &jetstream.ConsumerInfo{AckFloor: jetstream.SequenceInfo{Stream: floor}, Delivered: jetstream.SequenceInfo{Stream: delivered}, NumAckPending: pending}
}

func (s *Stream) Rewind(ctx context.Context, queue string, from uint64) error {
	return s.rewind(ctx, queue, from)
}

func (s *Stream) AuditOnce(ctx context.Context) error { return s.audit(ctx) }

func (l *Log) SetRoom(limit, used int64) { l.watcher.room.measured.Store(roomOf(limit, used)) }
