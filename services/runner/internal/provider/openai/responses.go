package openai

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

type responsesClient struct{ service responses.ResponseService }

// NewResponses returns a client of the Responses API, which asks the server to store nothing.
func NewResponses(endpoint provider.Endpoint) provider.Client {
	return &responsesClient{responses.NewResponseService(options(endpoint)...)}
}

func (c *responsesClient) Stream(ctx context.Context, request provider.Request, sink provider.Sink) (*eventsv1.Reply, error) {
	params, err := responseParams(request)
	if err != nil {
		return nil, &provider.Error{Cause: provider.Rejected, Detail: err.Error()}
	}
	var response *http.Response
	err = c.service.NewStreaming(ctx, params, option.WithResponseInto(&response)).Err()
	stream := ssestream.NewStream[json.RawMessage](ssestream.NewDecoder(response), err)
	defer stream.Close()
	answer := responseAnswer{sink: sink, items: []json.RawMessage{}}
	for stream.Next() {
		if err := answer.add(stream.Current()); err != nil {
			return nil, err
		}
	}
	if answer.final == nil {
		return nil, interrupted(stream.Err())
	}
	return answer.reply()
}

func responseParams(request provider.Request) (responses.ResponseNewParams, error) {
	p := responses.ResponseNewParams{Model: request.Model, Store: param.NewOpt(false)}
	if request.Instructions != "" {
		p.Instructions = param.NewOpt(request.Instructions)
	}
	if request.MaxOutputTokens > 0 {
		p.MaxOutputTokens = param.NewOpt(int64(request.MaxOutputTokens))
	}
	// The GPT-4 family does not reason, and refuses to be asked about it.
	if !strings.HasPrefix(request.Model, "gpt-4") {
		p.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
		if request.Effort != "" {
			p.Reasoning = shared.ReasoningParam{Effort: shared.ReasoningEffort(request.Effort), Summary: shared.ReasoningSummaryAuto}
		}
		if request.Effort == "minimal" { // Few models have this level.
			p.Reasoning.Effort = shared.ReasoningEffortLow
		}
	}
	for _, tool := range request.Tools {
		function := &responses.FunctionToolParam{Name: tool.Name, Description: param.NewOpt(tool.Description), Strict: param.NewOpt(false)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		p.Tools = append(p.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	for _, m := range request.Messages {
		items, err := inputItems(m)
		if err != nil {
			return p, err
		}
		p.Input.OfInputItemList = append(p.Input.OfInputItemList, items...)
	}
	return p, nil
}

func inputItems(m provider.Message) (items []responses.ResponseInputItemUnionParam, err error) {
	if m.Blocks != nil {
		var stored []json.RawMessage
		if err := json.Unmarshal(m.Blocks, &stored); err != nil {
			return nil, fmt.Errorf("an earlier reply is unreadable: %w", err)
		}
		for _, item := range stored {
			items = append(items, param.Override[responses.ResponseInputItemUnionParam](item))
		}
		return items, nil
	}
	for _, result := range m.Results {
		item := responses.ResponseInputItemFunctionCallOutputParam{CallID: param.NewOpt(result.GetId())}
		item.Output.OfString = param.NewOpt(output(result))
		items = append(items, responses.ResponseInputItemUnionParam{OfFunctionCallOutput: &item})
	}
	if m.Text != "" {
		role := responses.EasyInputMessageRoleUser
		if m.Role == provider.Assistant {
			role = responses.EasyInputMessageRoleAssistant
		}
		items = append(items, responses.ResponseInputItemParamOfMessage(m.Text, role))
	}
	for _, call := range m.ToolCalls {
		items = append(items, responses.ResponseInputItemParamOfFunctionCall(call.GetArgs(), call.GetId(), call.GetName()))
	}
	return items, nil
}

// responseAnswer assembles a response from its events.
type responseAnswer struct {
	sink          provider.Sink
	text, refusal strings.Builder
	items         []json.RawMessage
	calls         []*eventsv1.ToolCall
	final         *responses.Response
}

// add decodes deltas itself, since the SDK's union of events allocates several times as much.
func (a *responseAnswer) add(raw json.RawMessage) error {
	var piece struct{ Type, Delta string }
	_ = json.Unmarshal(raw, &piece) // Other events' deltas need not be text.
	switch piece.Type {
	case "response.output_text.delta":
		a.text.WriteString(piece.Delta)
		return a.sink.Text(piece.Delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		return a.sink.Thinking(piece.Delta)
	case "response.refusal.delta":
		a.refusal.WriteString(piece.Delta)
		return a.sink.Hold(len(piece.Delta))
	}

	var event responses.ResponseStreamEventUnion
	if err := event.UnmarshalJSON(raw); err != nil {
		return provider.Dropped(err)
	}
	switch event.Type {
	case "response.reasoning_summary_part.added":
		if event.SummaryIndex > 0 {
			return a.sink.Thinking("\n\n")
		}
	case "response.output_item.done": // Only here is an item's encrypted reasoning sure to be whole.
		raw := json.RawMessage(event.Item.RawJSON())
		a.items = append(a.items, raw)
		if event.Item.Type == "function_call" {
			call := event.Item.AsFunctionCall()
			a.calls = append(a.calls, &eventsv1.ToolCall{Id: call.CallID, Name: call.Name, Args: call.Arguments})
		}
		if event.Item.Type != "message" { // A message's text was counted as it came.
			return a.sink.Hold(len(raw))
		}
	case "response.completed", "response.incomplete":
		a.final = new(event.Response)
	case "response.failed":
		return provider.Reported([]byte(event.Response.Error.RawJSON()))
	case "error":
		return provider.Reported([]byte(event.RawJSON()))
	}
	return nil
}

func (a *responseAnswer) reply() (*eventsv1.Reply, error) {
	usage := &eventsv1.Usage{
		ContextTokens: uint64(a.final.Usage.InputTokens),
		OutputTokens:  uint64(a.final.Usage.OutputTokens),
		CachedTokens:  uint64(a.final.Usage.InputTokensDetails.CachedTokens),
	}
	switch {
	case a.refusal.Len() > 0, a.final.IncompleteDetails.Reason == "content_filter":
		return nil, &provider.Error{Cause: provider.Refusal, Detail: a.refusal.String(), Usage: usage}
	case a.final.Status == responses.ResponseStatusIncomplete:
		return nil, &provider.Error{Cause: provider.TokenLimit, Usage: usage}
	}
	blocks, err := json.Marshal(a.items)
	return &eventsv1.Reply{Blocks: blocks, Text: a.text.String(), ToolCalls: a.calls, Usage: usage}, err
}
