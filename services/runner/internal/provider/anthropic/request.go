package anthropic

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

const (
	// The API requires a limit, and thinking counts against it.
	defaultMaxTokens = 32000
	// xhighMaxTokens is what Anthropic advises for adaptive thinking at xhigh and max.
	xhighMaxTokens = 64000
	minBudget      = 1024
)

// params lacks the messages.
func params(request provider.Request) sdk.MessageNewParams {
	limit := defaultMaxTokens
	if request.Effort == "xhigh" && !request.Dialect.Has(provider.ThinkingBudget) {
		limit = xhighMaxTokens
	}
	p := sdk.MessageNewParams{
		Model:     request.Model,
		MaxTokens: int64(cmp.Or(request.MaxOutputTokens, limit)),
		// Marks the end of the transcript, so each request reads what the one before it cached.
		CacheControl: sdk.NewCacheControlEphemeralParam(),
	}
	if strings.TrimSpace(request.Instructions) != "" {
		// A second mark lets all of an agent's conversations share its tools and instructions.
		p.System = []sdk.TextBlockParam{{Text: request.Instructions, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	for _, tool := range request.Tools {
		p.Tools = append(p.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        tool.Name,
			Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Schema),
		}})
	}
	if schema := request.Format(config.KindAnthropic).Schema; schema != nil {
		p.OutputConfig.Format = param.Override[sdk.JSONOutputFormatParam](json.RawMessage(`{"type":"json_schema","schema":` + string(schema) + `}`))
	}
	if request.Effort != "" {
		setEffort(&p, request.Effort, request.Dialect)
	}
	return p
}

var budgets = map[string]int64{"minimal": minBudget, "low": 2048, "medium": 8192, "high": 16000, "xhigh": 24000}

func setEffort(p *sdk.MessageNewParams, effort string, dialect provider.Dialect) {
	if dialect.Has(provider.ThinkingBudget) {
		if budget := min(budgets[effort], p.MaxTokens*3/4); budget >= minBudget {
			p.Thinking = sdk.ThinkingConfigParamOfEnabled(budget)
		}
		return
	}
	p.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
	switch {
	case effort == "minimal":
		p.OutputConfig.Effort = sdk.OutputConfigEffortLow
	case effort == "xhigh" && dialect.Has(provider.MaxEffort):
		p.OutputConfig.Effort = sdk.OutputConfigEffortMax
	default:
		p.OutputConfig.Effort = sdk.OutputConfigEffort(effort)
	}
}

func messages(request provider.Request) (provider.List, error) {
	history := request.History()
	return provider.EncodeMessages(config.KindAnthropic, request.Dialect, history, func(list provider.List, i int) (provider.List, error) {
		return provider.Add(list, message(history[i]))
	})
}

func message(m provider.Message) sdk.MessageParam {
	if m.Blocks != nil {
		return param.Override[sdk.MessageParam](withCalls(m.Blocks, m.ToolCalls))
	}
	var blocks []sdk.ContentBlockParamUnion
	after := m.FilesOf("")
	for _, result := range m.Results {
		block := sdk.ToolResultBlockParam{ToolUseID: callID(result.GetId()), IsError: sdk.Bool(result.GetIsError())}
		if strings.TrimSpace(result.GetContent()) != "" {
			block.Content = []sdk.ToolResultBlockParamContentUnion{{OfText: &sdk.TextBlockParam{Text: result.GetContent()}}}
		}
		within := m.FilesOf(result.GetId())
		if result.GetIsError() { // An error may hold only text.
			after, within = append(after, within...), nil
		}
		for _, shown := range fileBlocks(within) {
			block.Content = append(block.Content, sdk.ToolResultBlockParamContentUnion{OfText: shown.OfText, OfImage: shown.OfImage, OfDocument: shown.OfDocument})
		}
		blocks = append(blocks, sdk.ContentBlockParamUnion{OfToolResult: &block})
	}
	blocks = append(blocks, fileBlocks(after)...)
	if strings.TrimSpace(m.Text) != "" {
		blocks = append(blocks, sdk.NewTextBlock(m.Text))
	}
	for _, call := range m.ToolCalls {
		blocks = append(blocks, sdk.NewToolUseBlock(callID(call.GetId()), input(call.GetArgs()), call.GetName()))
	}
	if m.Role == provider.Assistant {
		return sdk.NewAssistantMessage(blocks...)
	}
	return sdk.NewUserMessage(blocks...)
}

func fileBlocks(files []provider.File) (blocks []sdk.ContentBlockParamUnion) {
	for _, file := range files {
		if blocks = append(blocks, sdk.NewTextBlock(file.Caption)); file.IsImage() {
			blocks = append(blocks, sdk.NewImageBlockBase64(file.MediaType, file.Base64()))
		} else {
			blocks = append(blocks, sdk.NewDocumentBlock(sdk.Base64PDFSourceParam{Data: file.Base64()}))
		}
	}
	return blocks
}

// withCalls returns a stored message with its calls as they are to be sent.
func withCalls(stored json.RawMessage, calls []*eventsv1.ToolCall) json.RawMessage {
	var m storedMessage
	if len(calls) == 0 || json.Unmarshal(stored, &m) != nil {
		return stored
	}
	for _, fields := range m.Content {
		if string(fields["type"]) == `"tool_use"` && len(calls) > 0 {
			fields["id"], fields["name"], fields["input"] = quote(callID(calls[0].GetId())), quote(calls[0].GetName()), input(calls[0].GetArgs())
			calls = calls[1:]
		}
	}
	stored, _ = json.Marshal(m) // It came from JSON.
	return stored
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}

var notInCallID = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// callID fits another provider's id, such as "functions.read:0", to what this API takes.
func callID(id string) string { return notInCallID.ReplaceAllString(id, "_") }

// input is a call's arguments as the API takes them back: an object, whatever the model wrote.
func input(args string) json.RawMessage {
	if !strings.HasPrefix(strings.TrimSpace(args), "{") || !json.Valid([]byte(args)) {
		args = "{}"
	}
	return json.RawMessage(args)
}
