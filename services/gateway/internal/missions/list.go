package missions

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

const defaultPage, largestPage = 50, 200

// Query selects a page of an agent's missions. The zero value is the first page of all.
type Query struct {
	Limit  int
	Cursor string
	// Status may also be [api.Waiting].
	Status api.Status
	Scope  string
}

// Page is some of an agent's missions, newest first.
type Page struct {
	// Missions fetches each large result only as it is reached, so that they are never all held.
	Missions   iter.Seq2[api.Mission, error]
	NextCursor string
}

// List returns a page of missions.
func (s *Service) List(ctx context.Context, caller directory.Caller, agentID string, query Query) (Page, error) {
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return Page{}, err
	}
	filter, err := query.filter(caller)
	if err != nil {
		return Page{}, err
	}
	before, err := s.readCursor(agent.Log, query.Cursor)
	if err != nil {
		return Page{}, err
	}
	limit := min(query.Limit, largestPage)
	if limit <= 0 {
		limit = defaultPage
	}
	var rows []index.Mission
	if err := s.read.Fresh(ctx, agent.Log, func(x index.Snapshot) { rows = x.List(filter, before, limit+1) }); err != nil {
		return Page{}, err
	}
	var page Page
	if len(rows) > limit {
		rows = rows[:limit]
		page.NextCursor = s.cursor(agent.Log, rows[limit-1].First)
	}
	if query.Status == api.Waiting && slices.ContainsFunc(rows, func(row index.Mission) bool { return row.Last().Large() }) {
		if rows, err = s.read.Filter(ctx, agent.Log, rows, true, waitsForPerson); err != nil {
			return Page{}, err
		}
	}
	page.Missions, err = s.read.Missions(ctx, agent.Log.Partition, rows)
	return page, err
}

// noScope is the key of none, for a scoped token that asks for another than its own.
const noScope = "-"

func (q Query) filter(caller directory.Caller) (index.Filter, error) {
	if !slices.Contains([]api.Status{"", api.Queued, api.Running, api.Waiting, api.Completed, api.Failed, api.Canceled}, q.Status) {
		return index.Filter{}, refusal.Invalid("invalid 'status' (want queued|running|waiting|completed|failed|canceled)")
	}
	filter := index.Filter{Status: q.Status, Scope: events.NamedScope(cmp.Or(q.Scope, caller.Grant.Scope))}
	if caller.Scoped() && filter.Scope != events.NamedScope(caller.Grant.Scope) {
		filter.Scope = noScope
	}
	return filter, directory.CheckScope(q.Scope)
}

func waitsForPerson(row index.Mission, latest *eventsv1.Event) bool {
	return row.MayWait() && len(latest.GetEnded().GetPending()) > 0
}

// cursor is a position, signed so that only what we issued for this agent is accepted.
func (s *Service) cursor(agent events.Agent, position uint64) string {
	encoded := binary.BigEndian.AppendUint64(nil, position)
	signature := hmac.New(sha256.New, s.keys.Ring().HashKey("cursor"))
	signature.Write(append([]byte(agent.Guard()), encoded...))
	return base64.RawURLEncoding.EncodeToString(signature.Sum(encoded)[:18])
}

func (s *Service) readCursor(agent events.Agent, cursor string) (uint64, error) {
	if cursor == "" {
		return math.MaxUint64, nil
	}
	if decoded, _ := base64.RawURLEncoding.DecodeString(cursor); len(decoded) >= 8 {
		if position := binary.BigEndian.Uint64(decoded); s.cursor(agent, position) == cursor {
			return position, nil
		}
	}
	return 0, refusal.Invalid("invalid 'cursor': use the nextCursor of an earlier page")
}
