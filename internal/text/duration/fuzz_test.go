package duration_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/houston/houston/internal/text/duration"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"90s", " 1 H 30m", "2d", "99999d9999999h", "-1s", "1d-1h", "0", "1.5h", "1µs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		length, err := duration.Parse(text)
		if plain, plainErr := time.ParseDuration(text); plainErr == nil && (plain > 0) != (err == nil && length == plain) {
			t.Fatalf("got %v, %v, and Go reads %v", length, err, plain)
		} else if err != nil {
			return
		}
		const day = 24 * time.Hour
		for _, written := range []string{length.String(), fmt.Sprintf("%dd%dns", min(length/day, 99_999), length-min(length/day, 99_999)*day)} {
			if again, err := duration.Parse(written); again != length || length <= 0 {
				t.Fatalf("%v, written as %s, is %v, %v", length, written, again, err)
			}
		}
	})
}
