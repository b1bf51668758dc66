package layout

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/stream"
)

// Streams are a deployment's.
type Streams struct {
	*stream.Link
	// Control holds the directory, Deliveries the webhook attempts, and Chunks the blobs.
	Control, Deliveries, Chunks *stream.Stream

	partitions sync.Map // int → *stream.Stream
	count      atomic.Int64
}

// NewStreams asks NATS nothing. Nothing is stored once outdated has ended.
func NewStreams(outdated context.Context, conn *nats.Conn) (*Streams, error) {
	js, err := jetstream.New(conn)
	s := &Streams{Link: &stream.Link{Conn: conn, JS: js, WriteSubject: WriteSubject, Outdated: outdated}}
	s.Control, s.Deliveries, s.Chunks = s.Named(ControlStream), s.Named(DeliveryStream), s.Named(BlobStream)
	return s, err
}

// Named is a stream for reading, which shares nothing with other users of it.
func (s *Streams) Named(name string) *stream.Stream { return &stream.Stream{Link: s.Link, Name: name} }

// Partitions is how many partitions there were when this was last read.
func (s *Streams) Partitions() int { return int(s.count.Load()) }

// Grow takes note of added partitions.
func (s *Streams) Grow(partitions int) { s.count.Store(int64(max(partitions, s.Partitions()))) }

// Partition is the stream that holds one partition's agent logs.
func (s *Streams) Partition(partition int) *stream.Stream {
	found, ok := s.partitions.Load(partition)
	if !ok {
		made := s.Named(PartitionStream(partition))
		made.SyncSubject = CountSubject(partition, "sync") // No organization has so short an id.
		found, _ = s.partitions.LoadOrStore(partition, made)
	}
	return found.(*stream.Stream)
}

// All has the control stream first, and the deliveries second.
func (s *Streams) All() []*stream.Stream {
	all := []*stream.Stream{s.Control, s.Deliveries, s.Chunks}
	for partition := range s.Partitions() {
		all = append(all, s.Partition(partition))
	}
	return all
}
