package provider_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/houston/houston/services/runner/internal/provider"
)

func TestPortableSchema(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		`{"type":"object","properties":{"v":true}}`:                                  `{"type":"object","properties":{"v":{}}}`,
		`{"properties":{"v":{"anyOf":[true,{"properties":{"w":false}}]}}}`:           `{"properties":{"v":{"anyOf":[{},{"properties":{"w":{"not":{}}}}]}}}`,
		`{"$defs":{"a":true},"additionalProperties":{"items":true}}`:                 `{"$defs":{"a":{}},"additionalProperties":{"items":{}}}`,
		`{"type":"object","required":null}`:                                          `{"type":"object","properties":{}}`,
		`{"properties": {"v": {"type": "array"}, "w": {"type": "object"}}}`:          `{"properties":{"v":{"type":"array","items":{}},"w":{"type":"object"}}}`,
		`{"properties":{"z":{"maximum":9007199254740993},"a":{"default":null}}}`:     "",
		`{"properties":{"items":{"default":true,"enum":[true],"uniqueItems":true}}}`: "",
		`{"additionalProperties":false,"const":{"properties":{"v":true}}}`:           "",
		strings.Repeat(`{"not":`, 5000) + "true" + strings.Repeat("}", 5000):         "",
	} {
		if got := provider.PortableSchema(json.RawMessage(given)); string(got) != cmp.Or(want, given) {
			t.Errorf("%.200s: got %.200s", given, got)
		}
	}
}
