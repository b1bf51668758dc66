package stream_test

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestPartOfABatchIsSyncedInEachBlockThatItSpans(t *testing.T) {
	for name, writeFollows := range map[string]bool{"as the stream's end": false, "behind a later write": true} {
		t.Run(name, func(t *testing.T) {
			const size = 900 << 10
			l := startLimited(t, true)
			writes := make([]stream.Write, 11)
			for i := range writes {
				writes[i] = writeTo(strconv.Itoa(i))
				writes[i].Data = make([]byte, size)
			}
			// Eight fit in a block.
			for _, write := range writes[:7] {
				l.mustAppend(write)
			}
			l.leaveRoom(3*size + size/2)
			if _, err := stream.Send(l.Stream, t.Context(), writes[7:]); err == nil {
				t.Fatal("the batch was stored whole")
			}
			if l.leaveRoom(1 << 20); writeFollows {
				l.mustAppend(writeTo("later"))
			}
			dir := filepath.Dir(l.server.StoreDir())
			if pages, blocks := natstest.Unsynced(t, dir, l.Name); blocks != 2 {
				t.Fatalf("the stream has %d blocks", blocks)
			} else if pages == 0 {
				t.Skip("this file system shows no difference when nothing is synced")
			}
			if _, err := l.Last(t.Context(), writes[7].Guard); err != nil {
				t.Fatal(err)
			}
			if pages, _ := natstest.Unsynced(t, dir, l.Name); pages != 0 {
				t.Errorf("a message was shown with %d pages unsynced", pages)
			}
		})
	}
}
