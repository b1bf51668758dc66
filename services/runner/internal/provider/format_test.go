package provider_test

import (
	"encoding/json"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/services/runner/internal/provider"
)

func TestSchemaIsNarrowedToWhatVendorsTake(t *testing.T) {
	t.Parallel()
	holding := func(property string) string {
		return `{"type":"object","properties":{"pattern":` + property + `},"required":["pattern"]`
	}
	const closed = `,"additionalProperties":false}`
	for property, want := range map[string]struct{ anthropic, openai string }{
		`{"enum":["b","a"]}`: {`{"enum":["b","a"]}`, `{"enum":["b","a"]}`},
		`{"type":"integer","maximum":9007199254740993,"default":1}`:    {`{"type":"integer"}`, `{"type":"integer","maximum":9007199254740993}`},
		`{"type":"array","items":{"type":"string","pattern":"(?i)a"}}`: {`{"type":"array","items":{"type":"string"}}`, `{"type":"array","items":{"type":"string"}}`},
		`{"anyOf":[` + holding(`{"const":1}`) + `}]}`:                  {`{"anyOf":[` + holding(`{"const":1}`) + closed + `]}`, `{"anyOf":[` + holding(`{"const":1}`) + closed + `]}`},

		// Closing these would forbid answers that the schema wants.
		`{"type":"object"}`: {}, `{}`: {}, `true`: {}, `{"type":"array"}`: {},
		holding(`{"const":1}`) + `,"additionalProperties":{"type":"string"}}`:                 {},
		holding(`{"const":1}`) + `,"anyOf":[{"required":["b"]}]}`:                             {},
		`{"type":"object","properties":{"a":{"const":1}},"required":["b"]}`:                   {},
		`{"type":"string","oneOf":[{"const":"a"}]}`:                                           {},
		`{"type":"object","properties":{"a":{"const":1}},"patternProperties":{"x":{"a":[]}}}`: {},
	} {
		request := provider.Request{OutputSchema: json.RawMessage(holding(property) + "}")}
		for kind, narrowed := range map[string]string{config.KindAnthropic: want.anthropic, config.KindOpenAI: want.openai} {
			if narrowed != "" {
				narrowed = holding(narrowed) + closed
			}
			if got := request.Format(kind); string(got.Schema) != narrowed || got.Strict != (narrowed != "") {
				t.Errorf("%s for %s: got %s, strict %v", property, kind, got.Schema, got.Strict)
			}
		}
	}
	optional := provider.Request{OutputSchema: json.RawMessage(`{"type":"object","properties":{"a":{"type":"string"}}}`)}
	if got := optional.Format(config.KindOpenAI); got.Schema == nil || got.Strict {
		t.Errorf("an optional property gave %s, strict %v", got.Schema, got.Strict)
	}
}

func TestSchemaGoesBesideToolsOnlyWhereTheyStillWork(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind, host, model string
		want              bool
	}{
		{config.KindAnthropic, "", "any", true},
		{config.KindOpenAI, "", "any", true},
		{config.KindOpenAIChat, "api.openai.com", "any", true},
		{config.KindOpenAIChat, "openrouter.ai", "openai/gpt-5.4-mini", true},
		{config.KindOpenAIChat, "127.0.0.1", "gpt-oss:20b", false},
		{config.KindAnthropic, "127.0.0.1", "qwen3", false},
	} {
		request := provider.Request{
			OutputSchema: json.RawMessage(`{"type":"object","properties":{"a":{"type":"string"}}}`),
			Tools:        []provider.Tool{{Name: "look"}}, Dialect: provider.KnownDialect(c.kind, c.host, c.model),
		}
		if got := request.Format(c.kind).Schema != nil; got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
