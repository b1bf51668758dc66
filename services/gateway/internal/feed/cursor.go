package feed

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/index"
)

var (
	errCursor    = refusal.Invalid("invalid cursor: Last-Event-ID and 'after' take 0, or an id that the feed gave")
	errOvertaken = refusal.New(http.StatusGone, api.CodeCursorExpired,
		"retention or a restore has overtaken the cursor, so events after it are gone: list the missions again, or begin at 'after=0'")
)

// cursor is an SSE id.
type cursor struct {
	index.Place
	// operationID is the event's. A restore gives its position to another.
	operationID string
	// since is the position of the last erasure by retention that came before the client's first request.
	// What that took was never the client's to miss.
	since uint64
}

func (c cursor) String() string {
	id := fmt.Sprintf("%d-%d-%s", c.Position, c.Part, c.operationID)
	if c.since > c.Position {
		id += fmt.Sprintf("-%d", c.since)
	}
	return id
}

var cursorForm = regexp.MustCompile(`^(\d{1,18})-(\d{1,4})-([\w.]{0,64})(?:-(\d{1,18}))?$`)

func parseCursor(id string) (cursor, error) {
	parts := cursorForm.FindStringSubmatch(id)
	if parts == nil {
		return cursor{}, errCursor
	}
	number := func(digits string) uint64 {
		value, _ := strconv.ParseUint(digits, 10, 64) // The form has checked it, and none is 0.
		return value
	}
	return cursor{Place: index.Place{Position: number(parts[1]), Part: uint16(number(parts[2]))}, operationID: parts[3], since: number(parts[4])}, nil
}
