package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/domain/ids"
)

const (
	headerBatchID       = "Nats-Batch-Id"
	headerBatchSequence = "Nats-Batch-Sequence"
	headerBatchCommit   = "Nats-Batch-Commit"

	// batchSlots is how many atomic batches a stock server keeps open for a stream.
	batchSlots = 50
	// rememberedBatches is how many, at least, are known to be on disk without a question.
	rememberedBatches = 1024
)

// batches is what a process knows of a stream's atomic batches. It goes by their ids, since after a
// power cut the positions of one that was never synced are given out again.
type batches struct {
	mu sync.Mutex
	// synced becomes syncedEarlier when it is full.
	synced, syncedEarlier map[string]bool
	// unfinished may have been cut short, and a server keeps the slot of such a batch until it is told.
	unfinished []string
}

func (b *batches) isSynced(id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.synced[id] || b.syncedEarlier[id]
}

func (b *batches) noteSynced(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.synced)%rememberedBatches == 0 {
		b.synced, b.syncedEarlier = map[string]bool{}, b.synced
	}
	b.synced[id] = true
}

func (b *batches) noteUnfinished(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Contains(b.unfinished, id) {
		b.unfinished = append(b.unfinished[max(len(b.unfinished)+1-batchSlots, 0):], id)
	}
}

func (b *batches) toAbandon() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.unfinished)
}

func (b *batches) noteAbandoned(abandoned []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unfinished = slices.DeleteFunc(b.unfinished, func(id string) bool { return slices.Contains(abandoned, id) })
}

// batchID is empty for a message that was stored by itself.
func (m Message) batchID() string { return m.Header.Get(headerBatchID) }

// batchEnd is where the last message of its batch belongs. The batch's id ends with its size.
func (m Message) batchEnd() uint64 {
	_, stated, _ := strings.Cut(m.batchID(), ".")
	size, _ := strconv.ParseUint(stated, 10, 64) // Format 1 stated none.
	place, _ := strconv.ParseUint(m.Header.Get(headerBatchSequence), 10, 64)
	return m.Position + max(size, place) - place
}

func inBatch(msg *nats.Msg, id string, place int) *nats.Msg {
	msg.Header.Set(headerBatchID, id)
	msg.Header.Set(headerBatchSequence, strconv.Itoa(place))
	return msg
}

// storeBatch sends an atomic batch once. Before a single server acknowledges that, it syncs all the stream's files.
func (s *Stream) storeBatch(ctx context.Context, messages ...*nats.Msg) (uint64, error) {
	id, last, abandoned := ids.New(ids.Short)+"."+strconv.Itoa(len(messages)), len(messages)-1, s.batches.toAbandon()
	var leading []*nats.Msg
	for _, unfinished := range abandoned {
		// A message that is out of place makes the server drop a batch, and is not stored.
		leading = append(leading, inBatch(nats.NewMsg(messages[0].Subject), unfinished, 0))
	}
	for i, msg := range messages[:last] {
		leading = append(leading, inBatch(msg, id, i+1))
	}
	for _, msg := range leading {
		if err := s.Conn.PublishMsg(msg); err != nil {
			return 0, fmt.Errorf("%w: %w", errNotSent, err)
		}
	}
	inBatch(messages[last], id, last+1).Header.Set(headerBatchCommit, "1")
	position, err := s.store(ctx, messages[last])
	if _, answered := errors.AsType[*jetstream.APIError](err); err == nil {
		// A full server would have ignored them, so only now is it sure.
		s.batches.noteAbandoned(abandoned)
		s.batches.noteSynced(id)
	} else if !answered && !reachedNoStream(err) {
		s.batches.noteUnfinished(id)
	}
	return position, err
}
