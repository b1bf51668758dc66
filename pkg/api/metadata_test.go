package api_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
)

func TestMetadataTakesNumbersAndBooleansAsTheirText(t *testing.T) {
	var start api.StartRequest
	err := json.Unmarshal([]byte(`{"metadata": {"id": 12345678901234567890123, "price": 1.50, "vip": true, "name": "\u00e9", "none": null}}`), &start)
	if want := (api.Metadata{"id": "12345678901234567890123", "price": "1.50", "vip": "true", "name": "é"}); err != nil || !maps.Equal(start.Metadata, want) {
		t.Errorf("got %v, %v", start.Metadata, err)
	}
	for _, wrong := range []string{`[]`, `"a=b"`, `{"a": {}}`, `{"a": [1]}`} {
		if err := json.Unmarshal([]byte(`{"metadata": `+wrong+`}`), &start); err == nil || !strings.Contains(err.Error(), "'metadata'") {
			t.Errorf("%s got %v", wrong, err)
		}
	}
}
