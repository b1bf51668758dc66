package duration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/text/duration"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, "1H 30 M": 90 * time.Minute, "2d": 48 * time.Hour, "1d12h": 36 * time.Hour, "1.5s": 1500 * time.Millisecond,
	} {
		if got, err := duration.Parse(" " + text + "\r\n"); got != want || err != nil {
			t.Errorf("%q: got %v, %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "90", "0s", "0d", "-1h", "1d-1h", "d", "999999d", "soon"} {
		if _, err := duration.Parse(text); err == nil || !strings.Contains(err.Error(), `"`+text+`"`) {
			t.Errorf("%q: got %v, want an error that names it", text, err)
		}
	}
}
