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
	if !strings.Contains(string(derived.Schema), `"description":"what to say"`) {
		t.Errorf("the derived schema is %s", derived.Schema)
	}
	for _, c := range []struct {
		args, want string
		refused    bool
	}{
		{`{"word":"ha","times":3}`, "hahaha", false},
		{`{"word":"ha","times":null}`, "ha", false},
		{`{"word":"7","times":" 2"}`, "77", false},
		{`{"word":"ha","times":"2.5"}`, "times", true},
		{`{"word":"ha","times":"twice"}`, "times", true},
		{`{}`, "word", true},
		{`{"word":1}`, "word", true},
		{`{"word":"ha","loud":true}`, "loud", true},
		{`{"text":"ha"}`, "It takes: times (optional), word.", true},
		{`{"word":`, "not run", true},
	} {
		got, err := derived.Run(t.Context(), tool.Call{Args: json.RawMessage(c.args)})
		if err != nil || got.IsError != c.refused || !strings.Contains(got.Content, c.want) {
			t.Errorf("%s gave %+v, %v", c.args, got, err)
		}
	}
}
