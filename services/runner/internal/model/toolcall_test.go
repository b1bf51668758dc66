package model

import (
	"testing"

	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestOnlyArgumentsThatEveryServerParsesGoBack(t *testing.T) {
	t.Parallel()
	for _, bad := range []string{`{"path": "a`, `[1]`, `"{}"`, `{}{}`, `{"a":"\ud800"}`, `{"n":[1e999]}`} {
		if args, ok := arguments(&eventsv1.ToolCall{Args: bad}); ok || args != "{}" {
			t.Errorf("%s goes back as %s", bad, args)
		}
	}
	for _, good := range []string{`{"n": 9007199254740993}`, `{"a":"\ud83d\ude00 \\ud800"}`} {
		if args, ok := arguments(&eventsv1.ToolCall{Args: good}); !ok || args != good {
			t.Errorf("%s goes back as %s", good, args)
		}
	}
}
