package history

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/index"
)

// place is where a page begins. It holds the moment of the first page, so that a message which leaves
// the queue between two pages is neither skipped nor given twice.
type place struct {
	// asOf is the position of the mission's last event at that moment.
	asOf        uint64
	newestFirst bool
	// part and line count from the oldest. See [transcript].
	part, line int
}

const placeFormat = "%d %t %d %d"

func beginning(row index.Mission, newestFirst bool) place {
	if newestFirst {
		return place{asOf: row.Moved(), newestFirst: true, part: math.MaxInt, line: math.MaxInt}
	}
	return place{asOf: row.Moved()}
}

func (p place) String() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, placeFormat, p.asOf, p.newestFirst, p.part, p.line))
}

func readCursor(query Query, row index.Mission) (p place, _ error) {
	if query.Cursor == "" {
		return beginning(row, query.NewestFirst), nil
	}
	text, _ := base64.RawURLEncoding.DecodeString(query.Cursor) // What is not a cursor does not come out the same below.
	_, _ = fmt.Sscanf(string(text), placeFormat, &p.asOf, &p.newestFirst, &p.part, &p.line)
	ofMission := slices.ContainsFunc(row.Turns, func(leg index.Turn) bool { return leg.Start == p.asOf || leg.End == p.asOf }) ||
		slices.ContainsFunc(row.Entries, func(entry index.Entry) bool { return entry.Position == p.asOf })
	if p.String() != query.Cursor || !ofMission || p.asOf == 0 || min(p.part, p.line) < 0 {
		return p, refusal.Invalid("invalid 'cursor': use the nextCursor of an earlier page of this mission's messages")
	}
	return p, nil
}
