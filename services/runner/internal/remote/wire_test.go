package remote

import (
	"encoding/json"
	"testing"
)

func TestDataThatTheTextHasAlreadyIsSaidOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, data, added string }{
		{`{"risk": "<2"}`, `{"risk":"\u003c2"}`, ""},
		{"Here:\n```json\n{\n  \"risk\": 2\n}\n```", `{"risk": 2}`, ""},
		{`[1, 2]`, `[1,2]`, ""},
		{`[1, 2]`, `{"value":[1,2]}`, ""},
		{`{"risk": 2}`, `{"risk":3}`, "\n" + `{"risk":3}`},
		{"Found 10.", `1`, "\n1"},
	} {
		if got := textOf([]part{{Text: &c.text}, {Data: json.RawMessage(c.data)}}); got != c.text+c.added {
			t.Errorf("%q with %s gave %q", c.text, c.data, got)
		}
	}
}
