package model

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

// A server that cuts a prompt to fit says so only by its count, and tokenizers differ too much for
// a count to prove it. So a count raises doubt, and an experiment decides.

const (
	// Servers that cut silently default to a power of two between these. A smaller window is
	// noticed only if the server tells it.
	minWindow, maxUsualWindow = 2048, 32768
	// countSlack is how many tokens a server's template may vary by, as with the date.
	countSlack = 16
	// padding is how many tokens the experiment adds to a message.
	padding = 64
)

// expectation is the range in which a server's count lies if it reads all of a request.
type expectation struct{ low, high int }

// expect is for a request that adds an estimate to what is known.
func expect(known expectation, added int) expectation {
	return expectation{known.low + added*2/5, known.high + added*5/4}
}

// doubts reports whether a count could be that of a request that was cut.
func (l *loop) doubts(request provider.Request, want expectation, read int) bool {
	if l.connection.BaseURL == "" { // The vendors refuse what does not fit.
		return false
	}
	smallest := min(cmp.Or(l.told, minWindow), minWindow)
	// A count that is too small for a window, or too large for the request, is a proxy's fixed figure.
	// The estimate reads all of the request, and so comes last.
	return max(read, l.transcript.size.peak) >= smallest/2 && l.mayBeCut(request, want, read) && estimateRequest(request) >= max(smallest/4*3, read/2)
}

func (l *loop) mayBeCut(request provider.Request, want expectation, read int) bool {
	switch {
	case read < want.low-countSlack, l.told > 0 && want.high > l.told, round(read) && want.high > read:
		return true
	case len(request.Messages) == 1, l.told > 0 && l.told <= maxUsualWindow:
		return false
	}
	// Old messages may have been dropped at the smallest usual window that the server has not been seen to pass.
	window := max(1<<bits.Len(uint(max(read, l.connection.known.of(request.Model).read))), minWindow)
	return window <= maxUsualWindow && want.high > window
}

// truncates sends the request again with words added to its oldest messages, which are the ones that
// servers drop. If the count does not rise by those words, the server is not reading them.
func (l *loop) truncates(ctx context.Context, request provider.Request, first *eventsv1.Usage) (bool, error) {
	if err := l.afford(ctx, first); err != nil {
		return false, err
	}
	words, added := strings.Repeat(" the", padding), 0
	request.Messages = slices.Clone(request.Messages)
	for i := 0; i < len(request.Messages) && added < 2*padding; i++ {
		switch m := &request.Messages[i]; m.Role {
		case provider.Assistant:
			continue
		case provider.User:
			m.Text += words
		case provider.Tools:
			m.Results = slices.Clone(m.Results)
			m.Results[0] = proto.CloneOf(m.Results[0])
			m.Results[0].Content += words
		}
		added += padding
	}
	request.MaxOutputTokens = 16 // The least that OpenAI takes.
	m := &meter{total: &l.output, tariff: l.tariff}
	_, _ = l.connection.client.Stream(ctx, request, m) // Only its count matters.
	if m.begun() {
		_ = l.charge(&eventsv1.Reply{Usage: m.usage(request)}) // The turn's next write fails too.
	}
	again := int(m.counted.GetContextTokens())
	return again > 0 && again < int(first.GetContextTokens())+added-padding/2, nil
}

// round reports whether a number of tokens looks like a limit that someone set.
func round(tokens int) bool {
	const off = 2
	return tokens > off && ((tokens+off)%1024 <= 2*off || tokens%1000 == 0)
}
