package simulation

import (
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/stream"
)

// memory is one stream, with JetStream's guard.
type memory struct {
	// mu is for directories and indexes, which read in the background.
	mu sync.Mutex
	// messages are by position, from 1. One that was erased has none.
	messages []stream.Message
	// matches has the positions for each pattern that was ever asked for.
	matches  map[string]*[]uint64
	subjects map[string]*subject
	grown    bell
}

// subject has its messages' positions, and the matches of the patterns that it fits.
type subject struct {
	positions []uint64
	matches   []*[]uint64
}

func newMemory() *memory {
	return &memory{messages: make([]stream.Message, 1), matches: map[string]*[]uint64{}, subjects: map[string]*subject{}}
}

func fits(subject, pattern string) bool {
	if literal, _, _ := strings.Cut(strings.TrimSuffix(pattern, ">"), "*"); !strings.HasPrefix(subject, literal) {
		return false
	}
	for wanted := range strings.SplitSeq(pattern, ".") {
		token, rest, _ := strings.Cut(subject, ".")
		if token == "" || (wanted != "*" && wanted != token) {
			return token != "" && wanted == ">"
		}
		subject = rest
	}
	return subject == ""
}

func (m *memory) positions(pattern string) []uint64 {
	if m.matches[pattern] == nil {
		var found []uint64
		for name, s := range m.subjects {
			if fits(name, pattern) {
				found, s.matches = append(found, s.positions...), append(s.matches, &found)
			}
		}
		slices.Sort(found)
		m.matches[pattern] = &found
	}
	return *m.matches[pattern]
}

func (m *memory) subject(name string) *subject {
	if m.subjects[name] == nil {
		s := &subject{}
		for pattern, positions := range m.matches {
			if fits(name, pattern) {
				s.matches = append(s.matches, positions)
			}
		}
		m.subjects[name] = s
	}
	return m.subjects[name]
}

func (m *memory) end() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return uint64(len(m.messages) - 1)
}

// get is as [stream.StandIn] says, and gives no position if there is no such message.
func (m *memory) get(position uint64, lastFor, nextFor string) stream.Message {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case lastFor != "":
		for _, at := range slices.Backward(m.positions(lastFor)) {
			if m.messages[at].Position != 0 {
				return m.messages[at]
			}
		}
	case nextFor != "":
		positions := m.positions(nextFor)
		from, _ := slices.BinarySearch(positions, position)
		for _, at := range positions[from:] {
			if m.messages[at].Position != 0 {
				return m.messages[at]
			}
		}
	case position < uint64(len(m.messages)):
		return m.messages[position]
	}
	return stream.Message{}
}

var errWrongHead = &jetstream.APIError{ErrorCode: jetstream.JSErrCodeStreamWrongLastSequence}

// store checks all the guards, and then stores the first so many writes.
func (m *memory) store(writes []stream.Write, fitting int) (stored []stream.Message, err error) {
	for _, write := range writes {
		if m.get(0, write.Guard, "").Position != write.Head {
			return nil, errWrongHead
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, write := range writes[:fitting] {
		message := stream.Message{Subject: write.Subject, Position: uint64(len(m.messages)), Header: nats.Header{}, Data: write.Data}
		for name, value := range write.Headers {
			message.Header.Set(name, value)
		}
		s := m.subject(write.Subject)
		s.positions = append(s.positions, message.Position)
		for _, positions := range s.matches {
			*positions = append(*positions, message.Position)
		}
		m.messages, stored = append(m.messages, message), append(stored, message)
	}
	m.grown.ring()
	return stored, nil
}

func (m *memory) erase(position uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.messages[position] = stream.Message{}
}
