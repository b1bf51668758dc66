package index

import (
	"bytes"
	"iter"
	"math"
	"slices"

	"github.com/houston/houston/pkg/events"
)

// namedSize is that of every named scope's key. A row's key has the size first, so theirs are side by side.
var namedSize = len(events.NamedScope("any"))

// namedIn gives the named scopes after one that have rows in a table, each at the cost of one search.
func namedIn(t table, prefix []byte, after string) iter.Seq[string] {
	return func(yield func(string) bool) {
		sized, cursor := row(slices.Clip(prefix)).putNumber(uint64(namedSize)), t.Cursor()
		for {
			from := append(slices.Clip(sized), after...)
			if after != "" {
				from = append(from, math.MaxUint8)
			}
			key, _ := cursor.Seek(from)
			if !bytes.HasPrefix(key, sized) || len(key) < len(sized)+namedSize {
				return
			}
			if after = string(key[len(sized):][:namedSize]); events.IsNamedScope(after) && !yield(after) {
				return
			}
		}
	}
}

// NamedScopes gives the keys that follow one, in order, of up to so many named scopes that have missions or files.
func (s Snapshot) NamedScopes(after string, limit int) (keys []string) {
	for _, t := range []table{s.tables.lists, s.tables.scopes} {
		left := limit
		for key := range namedIn(t, []byte(agentKey(s.agent)), after) {
			keys = append(keys, key)
			if left--; left == 0 {
				break
			}
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	return keys[:min(len(keys), limit)]
}

// SpendingScopes gives the keys of the agent's named scopes that have ever spent anything.
func (s Snapshot) SpendingScopes() iter.Seq[string] {
	return namedIn(s.tables.spent, row(s.agent.Org).putText(s.agent.ID), "")
}

// CountUpTo counts the missions that a filter selects, and stops at a limit.
func (s Snapshot) CountUpTo(filter Filter, limit int) (count int) {
	for range s.tables.lists.From(listPrefix(s.agent, filter)) {
		if count++; count == limit {
			break
		}
	}
	return count
}
