package mcptools

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxRemembered is how many of our own messages are known again, at most.
const maxRemembered = 1000

// stdout tells a process's messages from all else that it prints.
type stdout struct {
	noise   *noise
	deliver func(jsonrpc.Message)
	// indented is the lines so far of an object that is laid out over several.
	indented []byte

	mu   sync.Mutex
	sent map[uint64]bool
}

func (s *stdout) takeLine(line []byte) {
	if s.indented != nil && string(line) == "}" {
		line, s.indented = append(s.indented, line...), nil
	}
	messages, rest := s.noise.sift(line)
	if s.indented != nil && len(messages) == 0 && len(s.indented) <= maxMessage && len(bytes.TrimLeft(line, " \t")) < len(line) {
		s.indented = append(append(s.indented, line...), '\n')
		return
	}
	s.skip(s.indented)
	if s.indented = nil; string(line) == "{" {
		s.indented = []byte("{\n")
		return
	}
	for _, message := range messages {
		if s.isEcho(message) {
			rest = line
		} else {
			s.deliver(message)
		}
	}
	s.skip(rest)
}

func (s *stdout) skip(text []byte) {
	if len(text) > 0 {
		s.noise.log(text)
		_, _ = fmt.Fprintf(s.noise, "%s\n", text) // It cannot fail.
	}
}

// remember notes a message of ours. A server that logs what it reads would otherwise seem to send
// it, and our refusal of that, logged in turn, would pass for the answer to the call.
func (s *stdout) remember(message jsonrpc.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sent == nil || len(s.sent) >= maxRemembered {
		s.sent = map[uint64]bool{}
	}
	s.sent[fingerprint(message)] = true
}

func (s *stdout) isEcho(message jsonrpc.Message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent[fingerprint(message)]
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is the same for a message that a log has laid out anew.
func fingerprint(message jsonrpc.Message) uint64 {
	var text []byte
	switch message := message.(type) {
	case *jsonrpc.Request:
		text = fmt.Appendf(nil, "%#v asks %s", message.ID.Raw(), message.Method)
	case *jsonrpc.Response:
		text = fmt.Appendf(nil, "%#v gets %v %s", message.ID.Raw(), message.Error, bytes.ReplaceAll(message.Result, []byte(" "), nil))
	}
	return maphash.Bytes(fingerprintSeed, text)
}
