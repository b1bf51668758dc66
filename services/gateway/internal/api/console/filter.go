package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// filterNames are the parameters of a list's address, but for its page.
var filterNames = []string{"q", "status", "agent", "scope", "metadata", "schedule", "period", "from", "to"}

// recency is a time that ends now.
type recency struct {
	key, name string
	length    time.Duration
}

var recencies = []recency{{"1h", "Past hour", time.Hour}, {"24h", "Past 24 hours", day}, {"7d", "Past 7 days", 7 * day}, {"30d", "Past 30 days", 30 * day}}

// filter is the address of a list. Only metadata has more than one value.
type filter struct {
	path   string
	values url.Values
}

func filterOf(path string, query url.Values) filter {
	f := filter{path, url.Values{}}
	for _, name := range filterNames {
		for _, value := range query[name] {
			if value != "" && !slices.Contains(f.values[name], value) {
				f.values.Add(name, value)
			}
		}
	}
	return f
}

func (f filter) get(name string) string { return f.values.Get(name) }

// with gives the first page of the list that has other values for one parameter.
func (f filter) with(name string, values ...string) filter {
	f.values = maps.Clone(f.values)
	if f.values[name] = slices.DeleteFunc(values, func(value string) bool { return value == "" }); len(f.values[name]) == 0 {
		delete(f.values, name)
	}
	return f
}

func (f filter) link() string { return (&url.URL{Path: f.path, RawQuery: f.values.Encode()}).String() }

func (f filter) linkToOlder(position uint64) string {
	return f.with("before", strconv.FormatUint(position, 10)).link()
}

// narrowed reports whether anything but an agent and a status is asked for.
func (f filter) narrowed() bool { return len(f.with("agent").with("status").values) > 0 }

// query is what the filter asks for at a time, apart from the agent.
func (f filter) query(caller directory.Caller, now time.Time) (query survey.Query, err error) {
	for name, values := range f.values {
		if len(values) > 1 && name != "metadata" {
			return query, refusal.Invalid("the address gives '%s' twice: remove one", name)
		}
	}
	asked := missions.Query{Words: f.get("q"), Status: api.Status(f.get("status")), Scope: f.get("scope"), ScheduleID: f.get("schedule")}
	var errs [3]error
	asked.Metadata, errs[0] = metadataOf(f.values["metadata"])
	asked.CreatedAfter, asked.CreatedBefore, errs[1] = f.times(now)
	if id := strings.ToLower(strings.TrimSpace(asked.Words)); ids.Valid(id, ids.Long) {
		query.ID = id
	}
	query.Criteria, errs[2] = asked.Criteria(caller)
	return query, cmp.Or(errs[:]...)
}

func metadataOf(pairs []string) (api.Metadata, error) {
	metadata := api.Metadata{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if strings.HasSuffix(key, " ") { // It was typed as "ticket = 42".
			key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		}
		if !found {
			return nil, refusal.Invalid("write metadata as a key, = and a value, such as ticket=4711")
		} else if other, twice := metadata[key]; twice && other != value {
			return nil, refusal.Invalid("a mission has one value for %.80q: remove one of the two", key)
		}
		metadata[key] = value
	}
	return metadata, nil
}

// filterable reports whether [metadataOf] reads a key back as it is.
func filterable(key string) bool { return !strings.Contains(key, "=") && !strings.HasSuffix(key, " ") }

// times are outside the range, which has "from" and ends before "to".
func (f filter) times(now time.Time) (after, before time.Time, err error) {
	from, fromErr := web.TimeOf("from", f.get("from"))
	before, toErr := web.TimeOf("to", f.get("to"))
	switch at := f.recency(); {
	case fromErr != nil || toErr != nil:
		return after, before, refusal.Invalid("one of the two times cannot be read: choose it again")
	case strings.TrimSpace(f.get("to")) != "" && !from.Before(before):
		return after, before, refusal.Invalid("the time in To must be after the one in From")
	case at < 0 && f.get("period") != "":
		return after, before, refusal.Invalid("the address names no period that is known: choose one under Filters")
	case at >= 0 && now.Add(-recencies[at].length).After(from):
		from = now.Add(-recencies[at].length)
	}
	if !from.IsZero() {
		after = from.Add(-time.Millisecond)
	}
	return after, before, nil
}

// recency is the index of the one that is asked for, or -1.
func (f filter) recency() int {
	return slices.IndexFunc(recencies, func(r recency) bool { return strings.EqualFold(r.key, f.get("period")) })
}

// chip is one filter that is in force, with the link that takes it away. It shows a text or else a time.
type chip struct {
	name, text string
	at         time.Time
	without    string
}

func (f filter) chips() (chips []chip) {
	for _, name := range []string{"scope", "metadata", "schedule", "period", "from", "to"} {
		for i, value := range f.values[name] {
			c := chip{name: capital(name), text: clip(value, 300), without: f.with(name, slices.Delete(slices.Clone(f.values[name]), i, i+1)...).link()}
			if at, err := web.TimeOf(name, value); err == nil && (name == "from" || name == "to") {
				c.at = at
			} else if name == "period" && f.recency() >= 0 {
				c.name, c.text = "Started", recencies[f.recency()].name
			}
			chips = append(chips, c)
		}
	}
	return chips
}

// instant is a time of the address as a script reads it, or nothing.
func (f filter) instant(name string) string {
	if at, err := web.TimeOf(name, f.get(name)); err == nil && !at.IsZero() {
		return at.Format(time.RFC3339)
	}
	return ""
}
