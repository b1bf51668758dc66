package model

import (
	"bytes"
	"slices"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

// size is what the provider's counts tell of a transcript.
type size struct {
	// tokens is the size of a request with the first so many messages, or 0 if unknown.
	tokens, messages int
	// floor is the size of the first request after a compaction.
	compacted bool
	floor     int

	// read is how many tokens this server counted in a request that had sent messages, or 0.
	// Up to reasoning of them it may drop once the user has spoken again.
	read, sent, reasoning int
	// lastReasoning is the reasoning of the reply to that request.
	lastReasoning int
	// peak is the most tokens that this server has held at once.
	peak int
}

// counted is the size of a request as its server counted it, or 0.
func counted(usage *eventsv1.Usage) int {
	if usage.GetEstimated() {
		return 0
	}
	return int(usage.GetContextTokens())
}

func (s *size) measure(usage *eventsv1.Usage, messages int) {
	if counted(usage) == 0 {
		return
	}
	s.tokens, s.messages = counted(usage)+int(usage.GetOutputTokens()), messages
	if s.compacted && s.floor == 0 {
		s.floor = counted(usage)
	}
}

// witness notes what a server read of the messages that a reply followed. Only the counts of the
// same model, behind the same instructions and tools, can be compared with the next.
func (s *size) witness(reply *eventsv1.Reply, sent []provider.Message, comparable bool) {
	s.read, s.sent, s.reasoning, s.lastReasoning = 0, 0, s.reasoning+s.lastReasoning, 0
	if n := len(sent); n == 0 || sent[n-1].Role == provider.User {
		s.reasoning = 0
	}
	if reasoned(reply.GetBlocks()) {
		s.lastReasoning = int(reply.GetUsage().GetOutputTokens())
	}
	if read := counted(reply.GetUsage()); comparable && read > 0 {
		s.read, s.sent = read, len(sent)
	}
}

// reasoned errs towards yes, since servers keep reasoning in many fields and in the text.
func reasoned(blocks []byte) bool {
	return slices.ContainsFunc([]string{"reasoning", "think", "thought"}, func(word string) bool { return bytes.Contains(blocks, []byte(word)) })
}

// expect is what a server must count if it reads all of the next request.
func (t *transcript) expect(request provider.Request) expectation {
	var known expectation
	if s := t.size; s.read > 0 {
		known, request = expectation{s.read - s.reasoning, s.read + s.lastReasoning}, provider.Request{Messages: request.Messages[s.sent:]}
	}
	known.high += estimateFiles(request) // Some models take an image in very few tokens.
	return expect(known, estimateWords(request))
}

// window is how many tokens the model can read and write. It is the least of what the server tells,
// what an earlier call showed and what the operator set.
func (l *loop) window() int {
	c := l.connection
	known := slices.DeleteFunc([]int{l.told, l.transcript.window, c.ContextWindow}, func(tokens int) bool { return tokens == 0 })
	if len(known) == 0 {
		return kinds[c.Kind].contextWindow
	}
	return slices.Min(known)
}

// learnWindow keeps the window that a call showed, until the server reads more than that.
func (t *transcript) learnWindow(reply *eventsv1.Reply) {
	read := counted(reply.GetUsage())
	if read > 0 {
		t.size.peak = max(t.size.peak, read+int(reply.GetUsage().GetOutputTokens()))
	}
	if window := int(reply.GetWindow()); window > 0 {
		t.window = window
	} else if read > t.window {
		t.window = 0
	}
}

// nears reports whether the next request would fill three quarters of the window. The last quarter
// is for the answer, unless a summary has failed to free it.
func (t *transcript) nears(window int, request provider.Request) bool {
	if len(t.messages) == 0 {
		return false
	}
	threshold := window / 4 * 3
	if t.size.floor >= threshold {
		threshold = window
	}
	if t.size.tokens > 0 {
		request = provider.Request{Messages: request.Messages[t.size.messages:]}
	}
	return t.size.tokens+estimateRequest(request) >= threshold
}
