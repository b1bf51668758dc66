package rest

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/missions"
)

const metadataPrefix = "metadata."

// queryOf reads the filters of a list or the feed. It drops none, since a client may delete what is listed.
func queryOf(r *http.Request) (query missions.Query, err error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return query, refusal.Invalid("invalid query: %v", err)
	}
	query = missions.Query{
		Cursor: strings.TrimSpace(values.Get("cursor")), Metadata: api.Metadata{},
		Agent: strings.Join(values["agent"], ","), Status: api.Status(strings.Join(values["status"], ",")), Words: strings.Join(values["q"], " "),
		Scope: values.Get("scope"), ScheduleID: values.Get("scheduleId"), Parent: values.Get("parent"),
	}
	for name, given := range values {
		key, isMetadata := strings.CutPrefix(name, metadataPrefix)
		if isMetadata {
			query.Metadata[key] = given[0]
		}
		if single := isMetadata || slices.Contains([]string{"scope", "scheduleId", "parent", "createdAfter", "createdBefore"}, name); single && len(slices.Compact(given)) > 1 {
			return query, refusal.Invalid("the filter %.80q is given twice, and takes one value", name)
		}
	}
	if query.CreatedAfter, err = timeIn(values, "createdAfter"); err == nil {
		query.CreatedBefore, err = timeIn(values, "createdBefore")
	}
	return query, err
}

// lostPlus finds the space that a query makes of an offset's unescaped plus sign.
var lostPlus = regexp.MustCompile(`(:\d\d[.,\d]*) +(\d\d(:?\d\d)?)$`)

func timeIn(values url.Values, name string) (time.Time, error) {
	given := strings.TrimSpace(values.Get(name))
	at, err := web.TimeOf(name, lostPlus.ReplaceAllString(given, "$1+$2"))
	if given != "" && at.IsZero() {
		at = at.Add(1) // The zero time would be no filter.
	}
	return at, err
}

// list serves both lists: the path has an agent only for that agent's.
func (s surface) list(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	query, err := queryOf(r)
	if err != nil {
		return err
	}
	query.Limit = limitOf(w, r)
	var page missions.Page
	if agent := r.PathValue("agent"); agent != "" {
		page, err = s.missions.List(r.Context(), caller, agent, query)
	} else {
		page, err = s.missions.Search(r.Context(), caller, query)
	}
	if err != nil {
		return err
	}
	writePage(w, `{"missions":`, page.Missions, page.NextCursor)
	return nil
}
