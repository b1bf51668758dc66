package openai

import (
	"context"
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
	input, err := responseInput(request)
	if err != nil {
		return nil, err
	}
	var response *http.Response
	options := callOptions(provider.Array{Name: "input", Lists: []provider.List{input}}, request.Dialect.Omits(config.KindOpenAI), &response)
	if err := c.service.NewStreaming(ctx, responseParams(request), options...).Err(); err != nil {
		return nil, provider.Dropped(err)
	}
	return provider.ReadAnswer(response.Body, &responseAnswer{sink: sink, limit: request.MaxOutputTokens})
}

// responseParams lacks the input.
func responseParams(request provider.Request) responses.ResponseNewParams {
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
	if format := request.Format(config.KindOpenAI); format.Schema != nil {
		named := namedSchema(format)
		named["type"] = "json_schema"
		p.SetExtraFields(map[string]any{"text": encode(object{"format": named})})
	}
	return p
}

func responseInput(request provider.Request) (provider.List, error) {
	history := request.History()
	return provider.EncodeMessages(config.KindOpenAI, request.Dialect, history, func(list provider.List, i int) (provider.List, error) {
		items, err := inputItems(history[i])
		for i := 0; i < len(items) && err == nil; i++ {
			list, err = provider.Add(list, encode(items[i]))
		}
		return list, err
	})
}

func inputItems(m provider.Message) (items []object, err error) {
	switch {
	case m.Blocks != nil:
		if err := decode(m.Blocks, &items); err != nil {
			return nil, &provider.Error{Cause: provider.Rejected, Detail: "an earlier reply is unreadable: " + err.Error()}
		}
	case m.Role == provider.User:
		items = append(items, object{"role": "user", "content": inputContent("", m.Files, m.Text)})
	case m.Text != "":
		items = append(items, assistantItem(m.Text))
	}
	for _, result := range m.Results {
		items = append(items, object{"type": "function_call_output", "call_id": result.GetId(), "output": inputContent(output(result), m.FilesOf(result.GetId()), "")})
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

// inputContent is files between two texts, as a list of parts. With no files it is a string, which more servers take.
func inputContent(before string, files []provider.File, after string) any {
	if len(files) == 0 {
		return before + after
	}
	var parts []object
	say := func(text string) {
		if text != "" {
			parts = append(parts, object{"type": "input_text", "text": text})
		}
	}
	say(before)
	for _, file := range files {
		if say(file.Caption); file.IsImage() {
			parts = append(parts, object{"type": "input_image", "image_url": file.URL(), "detail": "auto"})
		} else {
			parts = append(parts, object{"type": "input_file", "filename": pdfName(file), "file_data": file.URL()})
		}
	}
	say(after)
	return parts
}

// assistantItem has its type, without which llama.cpp refuses it.
func assistantItem(text string) object {
	return object{"type": "message", "role": "assistant", "content": text}
}
