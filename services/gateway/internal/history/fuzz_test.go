package history

import (
	"testing"

	"github.com/houston/houston/services/gateway/internal/index"
)

func FuzzReadCursor(f *testing.F) {
	row := index.Mission{Turns: []index.Turn{{Start: 3, End: 7}, {Start: 9}}}
	for _, p := range []place{beginning(row, true), {asOf: 7, part: 1, line: 2}, {asOf: 7, part: -1}, {asOf: 8}, {}} {
		f.Add(p.String())
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		p, err := readCursor(Query{Cursor: cursor}, row)
		if err == nil && cursor != "" && (p.String() != cursor || p.part < 0 || p.line < 0 || (p.asOf != 3 && p.asOf != 7 && p.asOf != 9)) {
			t.Fatalf("got %+v", p)
		}
	})
}
