package web

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/houston/houston/internal/text/jsonline"
)

// IdleComment is well under the silence after which proxies, and the console's script, drop a connection.
const IdleComment = 10 * time.Second

// EventStream writes server-sent events, and a comment whenever it has been idle.
type EventStream struct {
	mu     sync.Mutex
	w      http.ResponseWriter
	idle   time.Duration
	filler string
	timer  *time.Timer
	closed bool
}

// NewEventStream begins the reply, which reaches the client with the first flush.
// Close the stream before the handler returns.
func NewEventStream(w http.ResponseWriter, idle time.Duration) *EventStream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // Or nginx holds the frames back.
	w.WriteHeader(http.StatusOK)
	return fillSilence(w, idle, ": idle\n\n")
}

// Pad keeps a client waiting for its JSON, with the white space that may come before it.
// Write nothing else until stop has returned.
func Pad(w http.ResponseWriter, idle time.Duration) (stop func()) {
	return fillSilence(w, idle, "\n").Close
}

func fillSilence(w http.ResponseWriter, idle time.Duration, filler string) *EventStream {
	s := &EventStream{w: w, idle: idle, filler: filler}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(idle, s.keepAlive)
	return s
}

// Write adds an event. An empty id is left out.
func (s *EventStream) Write(id string, data jsonline.Line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ExtendDeadline(s.w)
	// Flush reports a failed write.
	if id != "" {
		_, _ = fmt.Fprintf(s.w, "id: %s\n", id)
	}
	_, _ = s.w.Write([]byte("data: "))
	_ = data.Send(s.w)
	_, _ = s.w.Write([]byte("\n\n"))
}

// Bookmark moves the client's last id, and gives it no event.
func (s *EventStream) Bookmark(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ExtendDeadline(s.w)
	_, _ = fmt.Fprintf(s.w, "id: %s\n\n", id)
}

// Flush sends what was written.
func (s *EventStream) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flush()
}

func (s *EventStream) flush() error {
	s.timer.Reset(s.idle)
	return http.NewResponseController(s.w).Flush()
}

func (s *EventStream) keepAlive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		ExtendDeadline(s.w)
		_, _ = s.w.Write([]byte(s.filler))
		_ = s.flush() // The request's context ends with the connection.
	}
}

// Close stops the comments.
func (s *EventStream) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.timer.Stop()
}
