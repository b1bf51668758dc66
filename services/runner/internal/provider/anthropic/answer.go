package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

// event is what is used of the SDK's union of events, which allocates several times as much.
type event struct {
	Type         string
	Index        int
	Message      *sdk.Message
	ContentBlock *sdk.ContentBlockStartEventContentBlockUnion `json:"content_block"`
	Usage        *sdk.Usage
	Delta        struct {
		Text, Thinking, Signature string
		PartialJSON               string                       `json:"partial_json"`
		StopReason                sdk.StopReason               `json:"stop_reason"`
		StopDetails               struct{ Explanation string } `json:"stop_details"`
	}
}

// answer assembles a message from its events. The SDK's Accumulate would copy the whole text
// at each delta, which takes quadratic time.
type answer struct {
	sink     provider.Sink
	blocks   []*block
	text     strings.Builder
	usage    sdk.Usage
	stop     sdk.StopReason
	refusal  string
	complete bool
}

// block is a content block as it began, unknown fields included, and what its deltas added.
type block struct {
	kind, id, name                  string
	fields                          map[string]json.RawMessage
	text, thinking, signature, args strings.Builder
}

var errMalformed = &provider.Error{Cause: provider.Transient, Detail: "the stream held a malformed content block"}

func (a *answer) add(event event) error {
	switch event.Type {
	case "message_start":
		if event.Message != nil {
			a.usage = event.Message.Usage
		}
	case "content_block_start":
		start := event.ContentBlock
		if start == nil {
			return errMalformed
		}
		b := &block{kind: start.Type, id: start.ID, name: start.Name}
		if json.Unmarshal([]byte(start.RawJSON()), &b.fields) != nil || b.fields == nil {
			return errMalformed
		}
		a.blocks = append(a.blocks, b)
		b.signature.WriteString(start.Signature)
		return cmp.Or(a.sink.Hold(len(start.RawJSON())), a.extend(b, start.Text, start.Thinking))
	case "content_block_delta":
		if event.Index < 0 || event.Index >= len(a.blocks) {
			return errMalformed
		}
		b, delta := a.blocks[event.Index], event.Delta
		b.signature.WriteString(delta.Signature)
		b.args.WriteString(delta.PartialJSON)
		return cmp.Or(a.sink.Hold(len(delta.Signature)+len(delta.PartialJSON)), a.extend(b, delta.Text, delta.Thinking))
	case "message_delta":
		a.stop, a.refusal = event.Delta.StopReason, event.Delta.StopDetails.Explanation
		if event.Usage == nil {
			break
		}
		// Counts are totals so far, and those that did not change may be left out.
		a.usage.InputTokens = cmp.Or(event.Usage.InputTokens, a.usage.InputTokens)
		a.usage.OutputTokens = cmp.Or(event.Usage.OutputTokens, a.usage.OutputTokens)
		a.usage.CacheReadInputTokens = cmp.Or(event.Usage.CacheReadInputTokens, a.usage.CacheReadInputTokens)
		a.usage.CacheCreationInputTokens = cmp.Or(event.Usage.CacheCreationInputTokens, a.usage.CacheCreationInputTokens)
	case "message_stop":
		a.complete = true
	}
	return nil
}

func (a *answer) extend(b *block, text, thinking string) error {
	b.text.WriteString(text)
	a.text.WriteString(text)
	b.thinking.WriteString(thinking)
	return cmp.Or(a.sink.Thinking(thinking), a.sink.Text(text))
}

func (a *answer) reply() (*eventsv1.Reply, error) {
	usage := &eventsv1.Usage{
		ContextTokens: uint64(a.usage.InputTokens + a.usage.CacheReadInputTokens + a.usage.CacheCreationInputTokens),
		OutputTokens:  uint64(a.usage.OutputTokens),
		CachedTokens:  uint64(a.usage.CacheReadInputTokens),
	}
	switch a.stop {
	case sdk.StopReasonMaxTokens:
		return nil, &provider.Error{Cause: provider.TokenLimit, Usage: usage}
	case sdk.StopReasonModelContextWindowExceeded:
		return nil, &provider.Error{Cause: provider.ContextTooLong, Usage: usage}
	case sdk.StopReasonRefusal:
		return nil, &provider.Error{Cause: provider.Refusal, Detail: a.refusal, Usage: usage}
	}

	reply := &eventsv1.Reply{Text: a.text.String(), Usage: usage}
	content := []map[string]json.RawMessage{}
	for _, b := range a.blocks {
		if b.kind == "text" && strings.TrimSpace(b.text.String()) == "" {
			continue // The API sends these, and refuses them when they come back.
		}
		content = append(content, b.whole())
		if b.kind == "tool_use" {
			args := cmp.Or(b.args.String(), string(b.fields["input"]))
			reply.ToolCalls = append(reply.ToolCalls, &eventsv1.ToolCall{Id: b.id, Name: b.name, Args: args})
		}
	}
	var err error
	reply.Blocks, err = json.Marshal(map[string]any{"role": "assistant", "content": content})
	return reply, err
}

func (b *block) whole() map[string]json.RawMessage {
	for name, value := range map[string]string{"text": b.text.String(), "thinking": b.thinking.String(), "signature": b.signature.String()} {
		if value != "" {
			b.fields[name], _ = json.Marshal(value) // A string always encodes.
		}
	}
	if b.args.Len() > 0 {
		b.fields["input"] = input(b.args.String())
	}
	return b.fields
}
