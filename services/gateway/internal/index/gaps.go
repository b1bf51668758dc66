package index

import (
	"bytes"
	"encoding/binary"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// Gaps are the stretches of a conversation whose turns were erased, though a later turn points there.
func (s Snapshot) Gaps(conversation string) (gaps []*eventsv1.Gap) {
	var last *eventsv1.Span
	cursor, prefix := s.tables.conversations.Cursor(), []byte(conversation+agentKey(s.agent))
	for key, value := cursor.Seek(prefix); bytes.HasPrefix(key, prefix) && len(key) == len(prefix)+8; key, value = cursor.Next() {
		r := row(value)
		turn := &eventsv1.Span{Start: binary.BigEndian.Uint64(key[len(prefix):]), End: r.number()}
		if previous := r.number(); previous != last.GetEnd() {
			gaps = append(gaps, &eventsv1.Gap{After: last, Before: turn.GetStart()})
		}
		last = turn
	}
	return gaps
}
