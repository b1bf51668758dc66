package missions

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/text/words"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// maxWords is how many a search may ask for.
const maxWords = 100

// noScope is the key of none, for a scoped token that asks for another than its own.
const noScope = "-"

// Query selects a page of missions. The zero value is the first page of all.
type Query struct {
	Limit  int
	Cursor string
	// Agent and Status may each list several, with commas. A status may also be [api.Waiting].
	Agent  string
	Status api.Status
	Scope  string
	// Metadata is what a mission's must include.
	Metadata                    api.Metadata
	CreatedAfter, CreatedBefore time.Time
	// Parent is a mission's id.
	ScheduleID, Parent string
	// Words are those that a title must have.
	Words string
}

// Listed splits a filter that names several things, all of which are in lower case.
func Listed[T ~string](list T) (items []T) {
	for item := range strings.FieldsFuncSeq(strings.ToLower(string(list)), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		items = append(items, T(item))
	}
	slices.Sort(items)
	return slices.Compact(items)
}

// AgentIDs are those that the query names.
func (q Query) AgentIDs() []string { return Listed(q.Agent) }

// Criteria checks the filters other than the agents, and keeps a scoped token to its scope.
func (q Query) Criteria(caller directory.Caller) (index.Criteria, error) {
	parent := strings.ToLower(strings.TrimSpace(q.Parent))
	c := index.Criteria{
		Scope: events.NamedScope(cmp.Or(q.Scope, caller.Grant.Scope)), Statuses: Listed(q.Status), Words: words.Of(q.Words),
		After: q.CreatedAfter, Before: q.CreatedBefore,
	}
	if caller.Scoped() && c.Scope != events.NamedScope(caller.Grant.Scope) {
		c.Scope = noScope
	}
	unknown := func(status api.Status) bool {
		return !slices.Contains([]api.Status{api.Queued, api.Running, api.Waiting, api.Completed, api.Failed, api.Canceled}, status)
	}
	switch {
	case slices.ContainsFunc(c.Statuses, unknown):
		return c, refusal.Invalid("invalid 'status' (want queued|running|waiting|completed|failed|canceled)")
	case parent != "" && !ids.Valid(parent, ids.Long):
		return c, refusal.Invalid("invalid 'parent' (want a mission's id)")
	case len(c.Words) > maxWords || (len(c.Words) == 0 && strings.TrimSpace(q.Words) != ""):
		return c, refusal.Invalid("invalid 'q' (want 1 to %d words of letters or digits)", maxWords)
	}
	if err := cmp.Or(directory.CheckScope(q.Scope), CheckMetadata(q.Metadata)); err != nil {
		return c, err
	}
	c.Terms = index.TermsOf(q.Metadata, strings.ToLower(strings.TrimSpace(q.ScheduleID)), parent)
	return c, nil
}
