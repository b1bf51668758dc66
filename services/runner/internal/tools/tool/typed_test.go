package tool_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/houston/houston/services/runner/internal/tools/tool"
)

type repeatArgs struct {
	Word  string `json:"word" jsonschema:"what to say"`
	Times int    `json:"times,omitempty"`
}

func repeat(_ context.Context, _ tool.Call, args repeatArgs) (tool.Result, error) {
	return tool.Result{Content: strings.Repeat(args.Word, max(args.Times, 1))}, nil
}

func TestTyped(t *testing.T) {
	t.Parallel()
	derived := tool.Typed(tool.Tool{Name: "repeat"}, repeat)
	given := tool.Typed(tool.Tool{Name: "repeat", Schema: json.RawMessage(`{"type":"object","properties":{"times":{"maximum":2}}}`)}, repeat)
	if !strings.Contains(string(derived.Schema), `"description":"what to say"`) {
		t.Errorf("the derived schema is %s", derived.Schema)
	}
	for _, c := range []struct {
		tool       tool.Tool
		args, want string
		refused    bool
	}{
		{derived, `{"word":"ha","times":3}`, "hahaha", false},
		{derived, `{"word":"ha","times":null}`, "ha", false},
		{derived, `{}`, "word", true},
		{derived, `{"word":1}`, "word", true},
		{derived, `{"word":"ha","loud":true}`, "loud", true},
		{derived, `{"text":"ha"}`, "It takes: times (optional), word.", true},
		{derived, `{"word":`, "not run", true},
		{given, `{"word":"ha","times":2}`, "haha", false},
		{given, `{"word":"ha","times":3}`, "maximum", true},
	} {
		got, err := c.tool.Run(t.Context(), tool.Call{Args: json.RawMessage(c.args)})
		if err != nil || got.IsError != c.refused || !strings.Contains(got.Content, c.want) {
			t.Errorf("%s gave %+v, %v", c.args, got, err)
		}
	}
}
