package rest

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/follow"
)

func (s surface) events(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	cursor := cmp.Or(r.Header.Get("Last-Event-ID"), strings.TrimSpace(r.URL.Query().Get("after")), "0")
	after, err := strconv.ParseUint(cursor, 10, strconv.IntSize-1)
	if err != nil {
		return refusal.Invalid("invalid cursor: Last-Event-ID and 'after' take the id of a frame, which is a number")
	}
	follower, err := s.streams.Follow(r.Context(), caller, r.PathValue("agent"), r.PathValue("mission"), int(after))
	if err != nil {
		return err
	}
	if follower.Exhausted() {
		return web.NoContent(w, nil)
	}
	stream := web.NewEventStream(w, web.IdleComment)
	defer stream.Close()
	if !follower.HasFrame() { // The first may be long in coming, and the client waits for the headers.
		_ = stream.Flush()
	}
	// However the stream ends, the client resumes from its last id and is then told why.
	_ = follower.Send(r.Context(), func(frames []follow.Frame) error {
		for _, frame := range frames {
			stream.Write(strconv.Itoa(frame.Seq), frame.JSON)
		}
		return stream.Flush()
	})
	return nil
}
