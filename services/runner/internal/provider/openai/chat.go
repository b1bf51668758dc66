package openai

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"net/http"
	"slices"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

type chatClient struct{ service sdk.ChatCompletionService }

// NewChat returns a client of a Chat Completions server, such as Ollama, vLLM or OpenRouter.
func NewChat(endpoint provider.Endpoint) provider.Client {
	return &chatClient{sdk.NewChatCompletionService(options(endpoint)...)}
}

func (c *chatClient) Stream(ctx context.Context, request provider.Request, sink provider.Sink) (*eventsv1.Reply, error) {
	var system provider.List
	if request.Instructions != "" {
		system, _ = provider.Add(nil, sdk.SystemMessage(request.Instructions)) // A string always encodes.
	}
	messages, err := chatMessages(request)
	if err != nil {
		return nil, err
	}
	var response *http.Response
	options := callOptions(provider.Array{Name: "messages", Lists: []provider.List{system, messages}}, request.Dialect.Omits(config.KindOpenAIChat), &response)
	if err := c.service.NewStreaming(ctx, chatParams(request), options...).Err(); err != nil {
		return nil, provider.Dropped(err)
	}
	return provider.ReadAnswer(response.Body, &chatAnswer{sink: sink, message: object{}})
}

// Compatible servers agree on three levels.
var chatEfforts = map[string]shared.ReasoningEffort{
	"minimal": shared.ReasoningEffortLow,
	"low":     shared.ReasoningEffortLow,
	"medium":  shared.ReasoningEffortMedium,
	"high":    shared.ReasoningEffortHigh,
	"xhigh":   shared.ReasoningEffortHigh,
}

// chatParams lacks the messages.
func chatParams(request provider.Request) sdk.ChatCompletionNewParams {
	p := sdk.ChatCompletionNewParams{
		Model:           request.Model,
		ReasoningEffort: chatEfforts[request.Effort],
		StreamOptions:   sdk.ChatCompletionStreamOptionsParam{IncludeUsage: param.NewOpt(true)},
	}
	switch limit := param.NewOpt(int64(request.MaxOutputTokens)); {
	case request.MaxOutputTokens == 0:
	case request.Dialect.Has(provider.CompletionTokens):
		p.MaxCompletionTokens = limit
	default:
		p.MaxTokens = limit
	}
	for _, tool := range request.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: param.NewOpt(tool.Description)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		p.Tools = append(p.Tools, sdk.ChatCompletionFunctionTool(function))
	}
	if format := request.Format(config.KindOpenAIChat); format.Schema != nil {
		p.SetExtraFields(map[string]any{"response_format": encode(object{"type": "json_schema", "json_schema": namedSchema(format)})})
	}
	return p
}

func chatMessages(request provider.Request) (provider.List, error) {
	messages, history := request.History(), chatHistory{dialect: request.Dialect}
	if slices.ContainsFunc(messages, func(m provider.Message) bool { return bytes.Contains(m.Blocks, []byte(`"reasoning_content":`)) }) {
		history.dialect |= provider.ReasoningEverywhere
	}
	return provider.EncodeMessages(config.KindOpenAIChat, history.dialect, messages, func(list provider.List, i int) (_ provider.List, err error) {
		m := messages[i]
		switch m.Role {
		case provider.User:
			return provider.Add(list, chatUser(m))
		case provider.Assistant:
			return provider.Add(list, history.assistant(m))
		}
		if history.ids == nil && i > 0 { // An earlier request encoded the calls.
			history.assistant(messages[i-1])
		}
		for _, result := range m.Results {
			if list, err = provider.Add(list, sdk.ToolMessage(output(result), history.ids[result.GetId()])); err != nil {
				break
			}
		}
		return list, err
	})
}

func chatUser(m provider.Message) sdk.ChatCompletionMessageParamUnion {
	if len(m.Files) == 0 {
		return sdk.UserMessage(m.Text)
	}
	var parts []sdk.ChatCompletionContentPartUnionParam
	for _, file := range m.Files {
		if parts = append(parts, sdk.TextContentPart(file.Caption)); file.IsImage() {
			parts = append(parts, sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: file.URL()}))
		} else {
			parts = append(parts, sdk.FileContentPart(sdk.ChatCompletionContentPartFileFileParam{Filename: param.NewOpt(pdfName(file)), FileData: param.NewOpt(file.URL())}))
		}
	}
	if m.Text != "" {
		parts = append(parts, sdk.TextContentPart(m.Text))
	}
	return sdk.UserMessage(parts)
}

// Beside the standard's own, these fields of a message or a call go back to the server that sent
// them. Others stay behind, since some servers refuse fields that they stream themselves.
var returned = []string{
	"reasoning_content",                  // DeepSeek, Kimi, llama.cpp.
	"reasoning_details",                  // OpenRouter.
	"extra_content", "thought_signature", // Gemini.
	"thinking_blocks", "provider_specific_fields", // LiteLLM.
	"reasoning_opaque", "encrypted_content",
}

// chatHistory writes the assistant's messages of one request.
type chatHistory struct {
	dialect provider.Dialect
	// ids maps the calls of the last message to their ids on the wire.
	ids map[string]string
}

func (h *chatHistory) assistant(m provider.Message) json.RawMessage {
	stored := parseObject(m.Blocks)
	message := stored.only(returned)
	message["role"] = "assistant"
	if _, sent := stored["content"]; sent || m.Text != "" {
		message["content"] = m.Text
	}
	// A model reasons on across its calls, and has no use for that once it has answered.
	if reasoning := stored.text("reasoning"); reasoning != "" && len(m.ToolCalls) > 0 && message["reasoning_details"] == nil && message["reasoning_content"] == nil {
		message["reasoning"] = reasoning
	}
	if message.text("reasoning_content") == "" && h.dialect.Has(provider.ReasoningEverywhere) {
		message["reasoning_content"] = " " // Kimi takes an empty one for none.
	}
	h.ids = map[string]string{}
	var calls []object
	storedCalls := stored.objects("tool_calls")
	for i, call := range m.ToolCalls {
		var made object
		if i < len(storedCalls) {
			made = storedCalls[i]
		}
		calls = append(calls, h.call(call, made, i == 0))
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return encode(message)
}

func (h *chatHistory) call(call *eventsv1.ToolCall, made object, first bool) object {
	id := call.GetId()
	// An id of our own making has the form that Mistral demands, which all others take.
	if h.dialect.Has(provider.ShortCallIDs) || (id != made.text("id") && len(id) > shortID) {
		hash := sha256.Sum256([]byte(id))
		id = base32.StdEncoding.EncodeToString(hash[:])[:shortID]
	}
	h.ids[call.GetId()] = id
	sent := made.only(returned)
	sent["id"], sent["type"], sent["function"] = id, "function", object{"name": call.GetName(), "arguments": call.GetArgs()}
	if first && sent["extra_content"] == nil && h.dialect.Has(provider.UnsignedCalls) {
		sent["extra_content"] = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
	}
	return sent
}

const shortID = 9
