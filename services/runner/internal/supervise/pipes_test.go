package supervise

import (
	"strings"
	"testing"
	"time"
)

func TestOutputWaitingAtTheDeadlineIsKept(t *testing.T) {
	t.Parallel()
	for _, want := range []string{"", strings.Repeat("x", 10_000)} {
		ours, theirs, err := openPipes()
		if err != nil {
			t.Fatal(err)
		}
		defer ours.close()
		defer theirs.close() // Open throughout, as if an escaped process held them.
		if _, err := theirs[stdout].WriteString(want); err != nil {
			t.Fatal(err)
		}
		if err := ours[stdout].SetReadDeadline(time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := copyOutput(&got, ours[stdout], func(error) {}); err != nil || got.String() != want {
			t.Errorf("got %d bytes, %v; want %d", got.Len(), err, len(want))
		}
	}
}
