package a2a

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"hash"
	"io"

	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
)

// chunk is an artifact update: text that is added to the client's, or that replaces it.
type chunk struct {
	text       string
	adds, last bool
}

// fold turns a turn's frames into chunks that, applied in order, leave exactly its result.
// It knows the client's text by length and hash, so that a stream holds no copy of it.
type fold struct {
	emit func(chunk)

	// shown is nil until the client has a text.
	shown hash.Hash
	size  int
	// pending is text not yet emitted, and continues says that it follows the client's.
	pending   []byte
	dirty     bool
	continues bool
	// superseded says that a tool was called, so the text so far is not the last message.
	superseded bool
	// stale says that the client has the question that the turn answers.
	stale bool
}

func (f *fold) take(frame api.Frame) {
	// The gateway encoded the data itself, from the types that it is read into.
	switch frame.Type {
	case api.FrameText:
		var text string
		_ = json.Unmarshal(frame.Data, &text)
		if f.superseded {
			f.replace("")
		}
		f.pending, f.dirty = append(f.pending, text...), true
	case api.FrameSync:
		var sync api.SyncData
		_ = json.Unmarshal(frame.Data, &sync)
		f.replace(sync.Partial)
	case api.FrameToolStart, api.FrameUser:
		f.superseded = true
	}
}

func (f *fold) replace(text string) {
	f.pending, f.dirty, f.continues, f.superseded = []byte(text), true, false, false
}

// flush emits what was taken since the last flush.
func (f *fold) flush() {
	if f.dirty {
		f.send(string(f.pending), f.continues, false)
	}
	f.pending, f.dirty, f.continues = nil, false, f.shown != nil
}

// finish emits what turns the client's text into the mission's result, whatever was streamed.
// A failed or canceled turn has none, so its text is taken back.
func (f *fold) finish(ended api.Mission) {
	result := ended.Result
	switch {
	case f.shown == nil && !f.stale && ended.Status != api.Completed:
	case f.shown != nil && f.size <= len(result) && f.isShown(result[:f.size]):
		f.send(result[f.size:], true, true)
	default:
		f.send(result, false, true)
	}
}

func (f *fold) isShown(text string) bool {
	digest := sha256.Sum256([]byte(text))
	return bytes.Equal(f.shown.Sum(nil), digest[:])
}

func (f *fold) send(text string, adds, last bool) {
	if !adds {
		f.shown, f.size = sha256.New(), 0
	}
	_, _ = io.WriteString(f.shown, text)
	f.size += len(text)
	pieces := jsonline.Split(text)
	for i, piece := range pieces {
		f.emit(chunk{text: piece, adds: adds || i > 0, last: last && i == len(pieces)-1})
	}
}
