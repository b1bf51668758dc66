package anthropic

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/houston/houston/services/runner/internal/provider"
)

const (
	// The API requires a limit, and thinking counts against it.
	defaultMaxTokens = 32000
	minBudget        = 1024
)

func params(request provider.Request) sdk.MessageNewParams {
	p := sdk.MessageNewParams{
		Model:     request.Model,
		MaxTokens: int64(cmp.Or(request.MaxOutputTokens, defaultMaxTokens)),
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
	for _, m := range request.Messages {
		p.Messages = append(p.Messages, message(m))
	}
	if request.Effort != "" {
		setEffort(&p, request.Effort)
	}
	return p
}

var (
	// Models up to 4.5 think within a budget of tokens, and refuse adaptive thinking.
	budgeted = regexp.MustCompile(`claude-[a-z]+-4(-[015])?(-\d{8})?$`)
	budgets  = map[string]int64{"minimal": minBudget, "low": 2048, "medium": 8192, "high": 16000, "xhigh": 24000}
)

func setEffort(p *sdk.MessageNewParams, effort string) {
	if budgeted.MatchString(p.Model) {
		if budget := min(budgets[effort], p.MaxTokens*3/4); budget >= minBudget {
			p.Thinking = sdk.ThinkingConfigParamOfEnabled(budget)
		}
		return
	}
	p.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
	switch {
	case effort == "minimal":
		p.OutputConfig.Effort = sdk.OutputConfigEffortLow
	case effort == "xhigh" && strings.HasSuffix(p.Model, "-4-6"): // These have no level between high and max.
		p.OutputConfig.Effort = sdk.OutputConfigEffortMax
	default:
		p.OutputConfig.Effort = sdk.OutputConfigEffort(effort)
	}
}

func message(m provider.Message) sdk.MessageParam {
	if m.Blocks != nil {
		return param.Override[sdk.MessageParam](m.Blocks)
	}
	var blocks []sdk.ContentBlockParamUnion
	for _, result := range m.Results {
		block := sdk.ToolResultBlockParam{ToolUseID: callID(result.GetId()), IsError: sdk.Bool(result.GetIsError())}
		if strings.TrimSpace(result.GetContent()) != "" {
			block.Content = []sdk.ToolResultBlockParamContentUnion{{OfText: &sdk.TextBlockParam{Text: result.GetContent()}}}
		}
		blocks = append(blocks, sdk.ContentBlockParamUnion{OfToolResult: &block})
	}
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
