// Package instant reads points in time as people write them in files, flags and requests.
package instant

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/houston/houston/internal/text/duration"
)

var afterDate = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)\s+`)

// Parse reads RFC 3339 in any letter case, with a space for the T or before the offset, with no seconds,
// or with a shorter offset. It refuses a time with no offset, whose zone would be a guess.
func Parse(text string) (time.Time, error) {
	plain := afterDate.ReplaceAllString(strings.ToUpper(strings.TrimSpace(text)), "${1}T")
	plain = strings.Replace(strings.Join(strings.Fields(plain), ""), "UTC", "Z", 1)
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
			// An offset can carry a time out of the years that can be stored.
			if at, err := time.Parse("2006-01-02T"+clock+offset, plain); err == nil && at.UTC().Year() >= 1 && at.UTC().Year() <= 9999 {
				return at.UTC(), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time with its offset; write one such as 2027-07-12T09:30:00Z or 2027-07-12 09:30+02:00", text)
}

// ParseFrom also reads a length of time, which it counts from now.
func ParseFrom(now time.Time, text string) (at time.Time, relative bool, err error) {
	if length, err := duration.Parse(text); err == nil {
		return now.Add(length), true, nil
	}
	if at, err = Parse(text); err != nil {
		err = fmt.Errorf("%w, or a length of time from now, such as 90m", err)
	}
	return at, false, err
}
