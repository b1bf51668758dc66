package instant_test

import (
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/text/instant"
)

func TestATimeIsTheSameHoweverItIsWritten(t *testing.T) {
	want := time.Date(2027, 7, 12, 9, 30, 0, 0, time.UTC)
	for _, text := range []string{
		"2027-07-12T09:30:00Z", "2027-07-12T09:30:00.000Z", " 2027-07-12t09:30:00z\r\n", "2027-07-12 11:30:00+02:00",
		"2027-07-12  4:30 -0500", "2027-07-12 15:00+05:30", "2027-07-12 09:30:00+00", "2027-07-12 09:30 utc", "2H 30m",
	} {
		if got, relative, err := instant.ParseFrom(want.Add(-150*time.Minute), text); !got.Equal(want) || relative != (text == "2H 30m") || err != nil {
			t.Errorf("%q: got %v, %t, %v", text, got, relative, err)
		}
	}
}

func TestWhatIsNoTimeIsNamed(t *testing.T) {
	for _, text := range []string{
		"", "tomorrow", "90m", "1815384600", "2027-07-12", "2027-07-12 09:30:00", "2027-07-12 09:30 CEST", "12/07/2027 09:30Z",
		"2027-02-30T09:30:00Z", "9999-12-31T23:00:00-02:00",
	} {
		if _, err := instant.Parse(text); err == nil || !strings.Contains(err.Error(), `"`+text+`"`) {
			t.Errorf("%q: got %v, want an error that names it", text, err)
		}
	}
}
