package openai

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/houston/houston/internal/config"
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
	if err := c.service.NewStreaming(ctx, params, callOptions(request.Dialect.Omits(config.KindOpenAI), &response)...).Err(); err != nil {
		return nil, provider.Dropped(err)
	}
	return provider.ReadAnswer(response.Body, &responseAnswer{sink: sink, limit: request.MaxOutputTokens})
}

func responseParams(request provider.Request) (responses.ResponseNewParams, error) {
	p := responses.ResponseNewParams{
		Model: request.Model, Store: param.NewOpt(false),
		Include: []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
	}
	if request.Instructions != "" {
		p.Instructions = param.NewOpt(request.Instructions)
	}
	if request.MaxOutputTokens > 0 {
		p.MaxOutputTokens = param.NewOpt(int64(request.MaxOutputTokens))
	}
	if request.Effort != "" {
		p.Reasoning = shared.ReasoningParam{Effort: shared.ReasoningEffort(request.Effort), Summary: shared.ReasoningSummaryAuto}
	}
	if request.Effort == "minimal" { // Few models have this level.
		p.Reasoning.Effort = shared.ReasoningEffortLow
	}
	for _, tool := range request.Tools {
		function := &responses.FunctionToolParam{Name: tool.Name, Description: param.NewOpt(tool.Description), Strict: param.NewOpt(false)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		p.Tools = append(p.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	for _, m := range request.History() {
		items, err := inputItems(m)
		if err != nil {
			return p, err
		}
		for _, item := range items {
			encoded, _ := json.Marshal(item) // It came from JSON.
			p.Input.OfInputItemList = append(p.Input.OfInputItemList, param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(encoded)))
		}
	}
	return p, nil
}

func inputItems(m provider.Message) (items []object, err error) {
	switch {
	case m.Blocks != nil:
		if err := decode(m.Blocks, &items); err != nil {
			return nil, fmt.Errorf("an earlier reply is unreadable: %w", err)
		}
	case m.Role == provider.User:
		items = append(items, object{"role": "user", "content": m.Text})
	case m.Text != "":
		items = append(items, assistantItem(m.Text))
	}
	for _, result := range m.Results {
		items = append(items, object{"type": "function_call_output", "call_id": result.GetId(), "output": output(result)})
	}
	made := 0
	for _, call := range m.ToolCalls {
		for made < len(items) && items[made].text("type") != "function_call" {
			made++
		}
		if made == len(items) {
			items = append(items, object{"type": "function_call"})
		}
		items[made]["call_id"], items[made]["name"], items[made]["arguments"] = call.GetId(), call.GetName(), call.GetArgs()
		made++
	}
	return items, nil
}

// assistantItem has its type, without which llama.cpp refuses it.
func assistantItem(text string) object {
	return object{"type": "message", "role": "assistant", "content": text}
}
