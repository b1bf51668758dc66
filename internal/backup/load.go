package backup

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/stream"
)

const (
	uploadChunk = 64 << 10
	// uploadMessages bounds a chunk however well it compresses. A server syncs each message, and
	// gives up on a restore when one chunk takes it 5 s.
	uploadMessages = 64
	uploadTimeout  = time.Minute
)

// Contents describes the messages of a stream that is to be restored.
type Contents struct {
	Name     string `json:"name"`
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
	// First is the first message's position. Last is the last one given out, which the next write follows.
	First  uint64          `json:"firstPosition"`
	Last   uint64          `json:"lastPosition"`
	Queues []jobs.Bookmark `json:"queues,omitempty"`
}

// streamState is JetStream's form of [Contents].
type streamState struct {
	Messages  uint64 `json:"messages"`
	Bytes     uint64 `json:"bytes"`
	First     uint64 `json:"first_seq"`
	Last      uint64 `json:"last_seq"`
	Consumers int    `json:"consumer_count"`
}

// create makes a stream with each message at its position and time. No publish can choose those,
// so it hands JetStream a snapshot.
func (t *Target) create(ctx context.Context, contents Contents, messages iter.Seq2[stored, error]) error {
	configs := t.Layout.Configs()
	i := slices.IndexFunc(configs, func(config jetstream.StreamConfig) bool { return config.Name == contents.Name })
	if i < 0 {
		return fmt.Errorf("this houston has no stream %q", contents.Name)
	}
	state := streamState{Messages: contents.Messages, Bytes: contents.Bytes, First: contents.First, Last: contents.Last, Consumers: len(contents.Queues)}
	if state.Messages == 0 && state.Last > 0 {
		state.First = state.Last + 1
	}
	if err := t.load(ctx, configs[i], state, contents.Queues, messages); err != nil {
		return fmt.Errorf("restore stream %s: %w", contents.Name, err)
	}
	t.loaded = append(t.loaded, contents)
	return nil
}

func (t *Target) load(ctx context.Context, config jetstream.StreamConfig, state streamState, queues []jobs.Bookmark, messages iter.Seq2[stored, error]) error {
	request, err := json.Marshal(struct {
		Config jetstream.StreamConfig `json:"config"`
		State  streamState            `json:"state"`
	}{config, state})
	if err != nil {
		return err
	}
	to := upload{ctx: ctx, conn: t.Log.Conn, subject: "$JS.API.STREAM.RESTORE." + config.Name}
	begun, err := to.send(request)
	if err != nil {
		return err
	}
	to.subject = begun.DeliverSubject
	chunks := bufio.NewWriterSize(to, uploadChunk)
	compressed := s2.NewWriter(chunks, s2.WriterConcurrency(1), s2.WriterBlockSize(uploadChunk))
	flush := func() error { return cmp.Or(compressed.Flush(), chunks.Flush()) }
	if err := writeSnapshot(compressed, flush, state, queues, messages); err != nil {
		return err
	}
	ended, err := to.send(nil)
	if err == nil && (ended.State.Messages != state.Messages || ended.State.Last != state.Last) {
		err = fmt.Errorf("NATS stored %d messages up to position %d, and not %d up to %d", ended.State.Messages, ended.State.Last, state.Messages, state.Last)
	}
	return err
}

// writeSnapshot writes the state, the consumers, the messages and an empty entry, as JetStream reads them.
func writeSnapshot(w io.Writer, flush func() error, state streamState, queues []jobs.Bookmark, messages iter.Seq2[stored, error]) error {
	type sequences struct {
		Consumer uint64 `json:"consumer_seq"`
		Stream   uint64 `json:"stream_seq"`
	}
	type consumer struct {
		Config jetstream.ConsumerConfig `json:"config"`
		State  map[string]sequences     `json:"state"`
	}
	entries := archive.NewWriter(w)
	if err := writeJSON(entries, "state.json", state); err != nil {
		return err
	}
	for _, queue := range queues {
		done := sequences{Consumer: queue.Done, Stream: queue.Done}
		// It has as many replicas as its stream has now, and is not held by a backup.
		queue.Config.Replicas, queue.Config.PauseUntil = 0, nil
		if err := writeJSON(entries, "consumers/"+queue.Config.Name, consumer{queue.Config, map[string]sequences{"delivered": done, "ack_floor": done}}); err != nil {
			return err
		}
	}
	written := 0
	for message, err := range messages {
		if err == nil {
			err = writeEntry(entries, message)
		}
		if written++; err == nil && written%uploadMessages == 0 {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(entries.WriteHeader(&archive.Header{}), flush())
}

func writeJSON[T any](entries *archive.Writer, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeEntry(entries, stored{Subject: name, Time: time.Now(), Data: data})
}

// upload sends a snapshot in chunks, each once the last is acknowledged.
type upload struct {
	ctx     context.Context
	conn    *nats.Conn
	subject string
}

type uploadReply struct {
	stream.Answer
	DeliverSubject string      `json:"deliver_subject"`
	State          streamState `json:"state"`
}

func (u upload) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, uploadChunk) {
		if _, err := u.send(chunk); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (u upload) send(data []byte) (uploadReply, error) {
	ctx, cancel := context.WithTimeout(u.ctx, uploadTimeout)
	defer cancel()
	reply, err := u.conn.RequestWithContext(ctx, u.subject, data)
	// The subject for chunks may not have reached this client's server yet. Nobody got this one.
	for retry := stream.NewRetry(); errors.Is(err, nats.ErrNoResponders) && retry.Wait(ctx); {
		reply, err = u.conn.RequestWithContext(ctx, u.subject, data)
	}
	if err == nil && len(reply.Data) == 0 {
		return uploadReply{}, nil
	}
	return stream.Decode[uploadReply](reply, err)
}
