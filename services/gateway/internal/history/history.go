// Package history reads what was said in a mission from its requests and its endings, and so reads no token.
package history

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

const (
	defaultPage, largestPage = 50, 200
	// heldBytes bounds the messages that [Service.Last] holds at once.
	heldBytes = 4 << 20
)

// Service holds no state of its own.
type Service struct {
	log  *store.Log
	read *lookup.Reader
}

// New makes a service.
func New(log *store.Log, x *index.Index, dir *directory.Directory) *Service {
	return &Service{log: log, read: lookup.New(log, x, dir)}
}

// Query selects a page. The zero value is the oldest messages.
type Query struct {
	Limit  int
	Cursor string
	// NewestFirst counts only on a first page, whose cursor then keeps the order.
	NewestFirst bool
}

// Page is an [api.MessageList] that fetches each message only as it is reached, so that they are never all held.
type Page struct {
	Messages   iter.Seq2[api.Message, error]
	NextCursor string
	After      int
}

// List returns a page of a mission's messages.
func (s *Service) List(ctx context.Context, caller directory.Caller, agentID, missionID string, query Query) (Page, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return Page{}, err
	}
	from, err := readCursor(query, row)
	if err != nil {
		return Page{}, err
	}
	limit := min(query.Limit, largestPage)
	if limit <= 0 {
		limit = defaultPage
	}
	t := s.transcriptOf(agent, row, from.asOf)
	lines, err := t.lines(ctx, from, limit+1)
	if err != nil {
		return Page{}, err
	}
	page := Page{After: t.after()}
	if len(lines) > limit {
		lines, page.NextCursor = lines[:limit], lines[limit].place.String()
	}
	page.Messages = func(yield func(api.Message, error) bool) {
		for _, l := range lines {
			record, err := s.read.At(ctx, agent, l.position)
			if !yield(l.show(record.Event), err) || err != nil {
				return
			}
		}
	}
	return page, nil
}

// Last returns a mission's newest messages, oldest first: up to count, and up to 200 and 4 MiB. Large ones take
// the place of what the request held in the gateway's budget.
func (s *Service) Last(ctx context.Context, caller directory.Caller, agentID, missionID string, count int) ([]api.Message, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return nil, err
	}
	lines, err := s.transcriptOf(agent, row, row.Moved()).lines(ctx, beginning(row, true), min(count, largestPage))
	if err != nil {
		return nil, err
	}
	var size int64
	for i, l := range lines {
		message, err := s.log.Agent(agent).Message(ctx, l.position)
		if errors.Is(err, stream.ErrNotFound) {
			return nil, refusal.ErrMissionNotFound
		} else if err != nil {
			return nil, err
		}
		if size+lookup.WholeSize(message) > heldBytes {
			lines = lines[:i]
			break
		}
		size += lookup.WholeSize(message)
	}
	if size > budget.Free {
		if err := budget.Hold(ctx, size); err != nil {
			return nil, err
		}
	}
	var messages []api.Message
	for _, l := range slices.Backward(lines) {
		record, err := s.read.At(budget.Prepaid(ctx), agent, l.position)
		if err != nil {
			return nil, err
		}
		messages = append(messages, l.show(record.Event))
	}
	return messages, nil
}
