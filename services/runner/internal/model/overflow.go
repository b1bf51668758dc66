package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

const (
	// minWindow is the smallest default of any server. A smaller window is noticed only if the server tells.
	minWindow = 2048
	// countSlack is how many tokens a server's template may vary by, as with the date.
	countSlack = 16
)

// tooLong is the error for a request that does not fit. window is the size that it showed, or 0.
func tooLong(window int, format string, args ...any) *provider.Error {
	return &provider.Error{Cause: provider.ContextTooLong, Window: window, Detail: fmt.Sprintf(format, args...)}
}

// send makes one try, and does not trust the server to refuse what it cannot read.
// A server that counts fewer tokens than least has not read all of the request.
func (l *loop) send(ctx context.Context, request provider.Request, least int, m *meter) (*eventsv1.Reply, error) {
	if l.told > 0 && least >= l.told {
		if l.told = l.connection.askWindow(ctx, request.Model, false); l.told > 0 && least >= l.told {
			return nil, tooLong(0, "it has about %d tokens, and the server's window is %d", max(estimateRequest(request), least), l.told)
		}
	}
	reply, err := l.connection.client.Stream(ctx, request, m)
	if overflow := l.overflow(ctx, request, least, &m.counted, err); overflow != nil {
		return nil, overflow
	}
	return reply, err
}

// overflow returns the error for a call that did not fit the window although the server did not
// say so: it answered from a part of the request, or ran out of room. err is how the call ended.
func (l *loop) overflow(ctx context.Context, request provider.Request, least int, usage *eventsv1.Usage, err error) *provider.Error {
	failure, _ := errors.AsType[*provider.Error](err)
	cut := failure != nil && failure.Cause == provider.TokenLimit
	if err != nil && !cut {
		return nil
	}
	read, written := int(usage.GetContextTokens()), int(usage.GetOutputTokens())
	held := read + written
	short := read > 0 && read < least-countSlack
	l.told = l.connection.windowNow(ctx, request.Model, cut || short || round(read) || (l.told > 0 && held >= l.told))

	switch limited := request.MaxOutputTokens > 0 && written >= request.MaxOutputTokens; {
	case read == 0:
		if cut && estimateRequest(request) >= l.window()/4*3 || l.told > 0 && estimateRequest(request) >= l.told {
			return tooLong(0, "the request filled its window of %d tokens", l.window())
		}
	case short && l.mayHaveDropped(request, read):
		return tooLong(max(read, l.transcript.size.peak, minWindow), "the server silently read only %d tokens of about %d", read, max(estimateRequest(request), least))
	case l.told > 0 && read <= l.told && held >= l.told && (!limited || held > l.told || read >= l.told):
		return tooLong(0, "the request and its answer filled its window of %d tokens", l.told)
	case cut && !limited && l.filled(request, held, written):
		return tooLong(held, "the request and its answer filled its window at %d tokens", held)
	case l.told == 0 && l.capped(ctx, request, read):
		return tooLong(read, "the server silently reads no more than %d tokens", read)
	}
	return nil
}

// mayHaveDropped tells a count that is short for want of room from one that means nothing, such as
// a proxy's fixed figure, or that of another of a router's servers.
func (l *loop) mayHaveDropped(request provider.Request, read int) bool {
	sent, smallest := estimateRequest(request), min(cmp.Or(l.told, minWindow), minWindow)
	switch {
	case l.connection.BaseURL == "": // The vendors refuse what does not fit.
		return false
	case sent < smallest, max(read, l.transcript.size.peak) < smallest/2:
		return false
	}
	return 2*sent >= l.told || read < atLeast(render(request.Messages))
}

// filled reports whether it was the window that cut an answer off, at held tokens in all.
func (l *loop) filled(request provider.Request, held, written int) bool {
	if window := l.window(); held >= window-window/50 {
		return true
	}
	// Limits on output and windows are both round numbers.
	return l.told == 0 && held >= minWindow-countSlack && !round(written) && (round(held) || request.MaxOutputTokens > 0)
}

func round(tokens int) bool {
	const off = 2
	return tokens > off && ((tokens+off)%512 <= 2*off || (tokens+off)%1000 <= 2*off)
}

// capped finds a server that cut off too little for its count to look short. Such a count is the
// window, a round number, and stays the same when the request grows. Chance gives round numbers too.
func (l *loop) capped(ctx context.Context, request provider.Request, read int) bool {
	const padding = 64
	if l.connection.BaseURL == "" || read < minWindow-1 || (read+1)%1024 > 1 || estimateRequest(request) < read/4*3 {
		return false
	}
	request.Messages = append(slices.Clip(request.Messages), provider.Message{Role: provider.Assistant, Text: strings.Repeat("more ", padding)},
		provider.Message{Role: provider.User, Text: "Say ok."})
	request.MaxOutputTokens, request.Effort = 16, "" // The least that OpenAI takes.
	m := &meter{outlet: unshown{l.output}}
	_, _ = l.connection.client.Stream(ctx, request, m) // Only its count matters.
	if m.begun() {
		_ = l.charge(&eventsv1.Reply{Usage: m.usage(request)}) // The turn's next write fails too.
	}
	again := int(m.counted.GetContextTokens())
	return again > 0 && again <= read
}
