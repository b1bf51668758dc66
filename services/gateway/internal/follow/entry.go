package follow

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

// Frame is an SSE frame with its encoding. Followers share it, so it is read-only.
type Frame struct {
	api.Frame
	JSON jsonline.Line
}

// entry is one message for followers. It is decoded when the first of them needs it, and only once.
type entry struct {
	position uint64
	// size is roughly the bytes that the entry holds.
	size atomic.Int64
	// large is the message of an event that is too large to share. The entry is then never decoded.
	large *stream.Message

	mu sync.Mutex
	// message is dropped once the fields below are set.
	message   *stream.Message
	missionID string
	// The message's events have the seqs from first to last.
	turn, first, last uint32
	ends              bool
	frames            []Frame
}

func newEntry(message stream.Message) *entry {
	e := &entry{position: message.Position, message: &message}
	if lookup.IsLarge(message) {
		e.large = &message
	}
	e.size.Store(int64(len(message.Data)))
	return e
}

func (e *entry) decode(ctx context.Context, log *store.Log, agent events.Agent) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.message == nil {
		return nil
	}
	record, err := agentlog.Decode(ctx, log.Blobs, *e.message)
	if err != nil {
		return err
	}
	e.message, e.missionID, e.ends = nil, record.Event.GetMissionId(), record.Event.GetEnded() != nil
	parts, size := events.Parts(record.Event), 0
	e.turn, e.first, e.last = record.Event.GetTurn(), parts[0].GetSeq(), record.Event.GetSeq()
	for _, event := range parts {
		if frame, ok := view.Frame(agent.ID, event); ok {
			line, _ := jsonline.Prepare(frame) // Its data was just encoded.
			e.frames, size = append(e.frames, Frame{Frame: frame, JSON: line}), size+len(line.Short)
		}
	}
	e.size.Store(2 * int64(size))
	return nil
}
