package instant_test

import (
	"testing"
	"time"

	"github.com/houston/houston/internal/text/instant"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"2027-07-12T09:30:00.5Z", "2027-07-12 09:30 +02", "2027-07-12t09:30 utc", "0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-00:01", "2027-07-12"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := instant.Parse(text)
		if strict, strictErr := time.Parse(time.RFC3339, text); strictErr == nil && strict.UTC().Year() >= 1 && strict.UTC().Year() <= 9999 && !at.Equal(strict) {
			t.Fatalf("got %v, %v, and Go reads %v", at, err, strict)
		} else if err != nil {
			return
		}
		written, err := at.MarshalText()
		if again, _ := instant.Parse(string(written)); err != nil || !again.Equal(at) {
			t.Fatalf("%v is written as %s, %v, and read as %v", at, written, err, again)
		}
	})
}
