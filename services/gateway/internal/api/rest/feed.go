package rest

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/feed"
)

func (s surface) tail(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	filters, err := queryOf(r)
	if err != nil {
		return err
	}
	tail, err := s.feed.Open(r.Context(), caller, feed.Query{
		Query: filters, Type: api.EventType(strings.Join(r.URL.Query()["type"], ",")),
		After: strings.TrimSpace(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"))),
	})
	if err != nil {
		return err
	}
	stream := web.NewEventStream(w, web.IdleComment)
	defer stream.Close()
	_ = tail.Send(r.Context(), stream) // However it ends, the client resumes and is then told why.
	return nil
}
