package index

import "bytes"

// Ahead counts the entries that are in line before a mission's first, up to a most. It is not inLine if it has none there.
func (s Snapshot) Ahead(missionID string, most int) (ahead int, inLine bool) {
	mission, _ := s.Mission(missionID)
	var own []byte
	for _, entry := range mission.Waiting() {
		if at := rank(entry.front, entry.Position); !entry.held && (own == nil || bytes.Compare(at, own) < 0) {
			own = at
		}
	}
	if own == nil {
		return 0, false
	}
	for head := range s.Heads() {
		if bytes.Compare(rank(head.Front && !head.Yields, head.Position), own) >= 0 {
			break
		}
		for _, value := range s.tables.entries.From(scopeKey(s.agent, head.Scope)) {
			if entry := decodeEntry(value); bytes.Compare(rank(entry.Front, entry.Position), own) >= 0 {
				break
			} else if ahead++; ahead >= most {
				return ahead, true
			}
		}
	}
	return ahead, true
}
