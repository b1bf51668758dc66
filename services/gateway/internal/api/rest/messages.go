package rest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/history"
)

func (s surface) messages(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	parameter := func(name string) string { return strings.TrimSpace(r.URL.Query().Get(name)) }
	order := strings.ToLower(parameter("order"))
	if order != "" && order != "asc" && order != "desc" {
		return refusal.Invalid("invalid 'order' (want asc|desc)")
	}
	query := history.Query{Limit: limitOf(w, r), Cursor: parameter("cursor"), NewestFirst: order == "desc"}
	page, err := s.history.List(r.Context(), caller, r.PathValue("agent"), r.PathValue("mission"), query)
	if err == nil {
		writePage(w, fmt.Sprintf(`{"after":%d,"messages":`, page.After), page.Messages, page.NextCursor)
	}
	return err
}
