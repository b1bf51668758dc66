package openai

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/shared"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

type chatClient struct{ service sdk.ChatCompletionService }

// NewChat returns a client of a Chat Completions server, such as Ollama, vLLM or OpenRouter.
func NewChat(endpoint provider.Endpoint) provider.Client {
	return &chatClient{sdk.NewChatCompletionService(options(endpoint)...)}
}

func (c *chatClient) Stream(ctx context.Context, request provider.Request, sink provider.Sink) (*eventsv1.Reply, error) {
	var response *http.Response
	err := c.service.NewStreaming(ctx, chatParams(request), option.WithResponseInto(&response)).Err()
	stream := ssestream.NewStream[chunk](ssestream.NewDecoder(response), err)
	defer stream.Close()
	answer := chatAnswer{sink: sink, message: object{}, usage: &eventsv1.Usage{}}
	for stream.Next() {
		if err := answer.add(stream.Current()); err != nil {
			return nil, err
		}
	}
	if answer.finish == "" || answer.finish == "error" {
		return nil, interrupted(stream.Err())
	}
	return answer.reply()
}

// Compatible servers agree on three levels.
var chatEfforts = map[string]shared.ReasoningEffort{
	"minimal": shared.ReasoningEffortLow,
	"low":     shared.ReasoningEffortLow,
	"medium":  shared.ReasoningEffortMedium,
	"high":    shared.ReasoningEffortHigh,
	"xhigh":   shared.ReasoningEffortHigh,
}

func chatParams(request provider.Request) sdk.ChatCompletionNewParams {
	p := sdk.ChatCompletionNewParams{
		Model:           request.Model,
		ReasoningEffort: chatEfforts[request.Effort],
		StreamOptions:   sdk.ChatCompletionStreamOptionsParam{IncludeUsage: param.NewOpt(true)},
	}
	if request.MaxOutputTokens > 0 {
		p.MaxTokens = param.NewOpt(int64(request.MaxOutputTokens)) // More servers know it than max_completion_tokens.
	}
	for _, tool := range request.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: param.NewOpt(tool.Description)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		p.Tools = append(p.Tools, sdk.ChatCompletionFunctionTool(function))
	}
	if request.Instructions != "" {
		p.Messages = append(p.Messages, sdk.SystemMessage(request.Instructions))
	}
	for _, m := range request.Messages {
		switch m.Role {
		case provider.User:
			p.Messages = append(p.Messages, sdk.UserMessage(m.Text))
		case provider.Assistant:
			p.Messages = append(p.Messages, assistantMessage(m))
		case provider.Tools:
			for _, result := range m.Results {
				p.Messages = append(p.Messages, sdk.ToolMessage(output(result), result.GetId()))
			}
		}
	}
	return p
}

func assistantMessage(m provider.Message) sdk.ChatCompletionMessageParamUnion {
	if m.Blocks != nil {
		return param.Override[sdk.ChatCompletionMessageParamUnion](m.Blocks)
	}
	var message sdk.ChatCompletionAssistantMessageParam
	if m.Text != "" {
		message.Content.OfString = param.NewOpt(m.Text)
	}
	for _, call := range m.ToolCalls {
		message.ToolCalls = append(message.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &sdk.ChatCompletionMessageFunctionToolCallParam{
				ID:       call.GetId(),
				Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.GetName(), Arguments: call.GetArgs()},
			},
		})
	}
	return sdk.ChatCompletionMessageParamUnion{OfAssistant: &message}
}

// chunk is what is used of the SDK's chunk, which allocates several times as much.
type chunk struct {
	Usage   *sdk.CompletionUsage
	Choices []struct {
		Delta        json.RawMessage
		FinishReason string `json:"finish_reason"`
	}
}

// chatAnswer assembles a message from its chunks.
type chatAnswer struct {
	sink    provider.Sink
	message object
	usage   *eventsv1.Usage
	finish  string
}

func (a *chatAnswer) add(chunk chunk) error {
	if chunk.Usage != nil {
		a.usage = &eventsv1.Usage{
			ContextTokens: uint64(chunk.Usage.PromptTokens),
			OutputTokens:  uint64(chunk.Usage.CompletionTokens),
			CachedTokens:  uint64(chunk.Usage.PromptTokensDetails.CachedTokens),
		}
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	a.finish = cmp.Or(chunk.Choices[0].FinishReason, a.finish)
	delta := parseObject(chunk.Choices[0].Delta)
	// Servers differ on the field's name, and some send both.
	text, thinking := delta.text("content"), cmp.Or(delta.text("reasoning_content"), delta.text("reasoning"))
	kept := a.message.merge(delta)
	return cmp.Or(a.sink.Hold(max(0, kept-len(text)-len(thinking))), a.sink.Thinking(thinking), a.sink.Text(text))
}

func (a *chatAnswer) reply() (*eventsv1.Reply, error) {
	switch refusal := a.message.text("refusal"); {
	case refusal != "", a.finish == "content_filter":
		return nil, &provider.Error{Cause: provider.Refusal, Detail: refusal, Usage: a.usage}
	case a.finish == "length":
		return nil, &provider.Error{Cause: provider.TokenLimit, Usage: a.usage}
	}
	reply := &eventsv1.Reply{Text: a.message.text("content"), Usage: a.usage}
	a.message["role"] = "assistant"
	calls, _ := a.message["tool_calls"].([]any)
	for _, element := range calls {
		call, _ := element.(map[string]any)
		function, ok := call["function"].(map[string]any)
		if !ok {
			return nil, &provider.Error{Cause: provider.Transient, Detail: "the stream held a tool call with no function"}
		}
		id := cmp.Or(object(call).text("id"), "call_"+rand.Text()) // A result needs one, and some servers give none.
		args := cmp.Or(object(function).text("arguments"), "{}")
		call["id"], call["type"], function["arguments"] = id, "function", args
		delete(call, "index") // It belongs to the stream, not to the message.
		reply.ToolCalls = append(reply.ToolCalls, &eventsv1.ToolCall{Id: id, Name: object(function).text("name"), Args: args})
	}
	var err error
	reply.Blocks, err = json.Marshal(a.message)
	return reply, err
}
