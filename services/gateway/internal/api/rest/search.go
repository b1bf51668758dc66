package rest

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// list writes one mission at a time, since 200 large results would not fit in memory.
func (s surface) list(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	parameter := func(name string) string { return strings.TrimSpace(r.URL.Query().Get(name)) }
	limit, _ := strconv.Atoi(parameter("limit")) // Anything else gets the default.
	query := missions.Query{Limit: limit, Cursor: parameter("cursor"), Status: api.Status(strings.ToLower(parameter("status"))), Scope: r.URL.Query().Get("scope")}
	page, err := s.missions.List(r.Context(), caller, r.PathValue("agent"), query)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	var gone error
	write := func(text []byte) {
		web.ExtendDeadline(w)
		_, gone = w.Write(text)
	}
	write([]byte(`{"missions":[`))
	var separator []byte
	for mission, err := range page.Missions {
		encoded, encodeErr := jsonline.Prepare(mission)
		if err != nil || encodeErr != nil {
			// Too late for a status: break the connection, so that a part is not taken for the whole.
			panic(http.ErrAbortHandler)
		}
		write(separator)
		gone = encoded.Send(w)
		if separator = []byte(","); gone != nil {
			return nil // A client that has gone is no error of ours.
		}
	}
	if write([]byte("]")); page.NextCursor != "" {
		write([]byte(`,"nextCursor":"` + page.NextCursor + `"`))
	}
	write([]byte("}\n"))
	return nil
}
