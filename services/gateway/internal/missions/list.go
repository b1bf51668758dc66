package missions

import (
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
)

const defaultPage, largestPage = 50, 200

// Page is some missions, newest first.
type Page struct {
	// Missions fetches each large result only as it is reached, so that they are never all held.
	Missions   iter.Seq2[api.Mission, error]
	NextCursor string
}

// List is [Service.Search] within one agent.
func (s *Service) List(ctx context.Context, caller directory.Caller, agentID string, query Query) (Page, error) {
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return Page{}, err
	}
	agents := []events.Agent{agent.Log}
	if named := query.AgentIDs(); len(named) > 0 && !slices.Contains(named, agentID) {
		agents = nil
	}
	return s.page(ctx, caller, agent.Log, agents, query)
}

// Search returns a page of the missions of all agents that the caller sees.
func (s *Service) Search(ctx context.Context, caller directory.Caller, query Query) (Page, error) {
	org, agents, err := s.directory.Logs(ctx, caller, query.AgentIDs())
	if err != nil {
		return Page{}, err
	}
	return s.page(ctx, caller, org, agents, query)
}

// page searches some agents. Within is the one agent, or their organization.
func (s *Service) page(ctx context.Context, caller directory.Caller, within events.Agent, agents []events.Agent, query Query) (Page, error) {
	criteria, err := query.Criteria(caller)
	if err != nil {
		return Page{}, err
	}
	before, err := s.readCursor(within, query.Cursor)
	if err != nil {
		return Page{}, err
	}
	limit := min(query.Limit, largestPage)
	if limit <= 0 {
		limit = defaultPage
	}
	if err := s.index.Sync(ctx, within); err != nil {
		return Page{}, err
	}
	rows, more, err := s.read.Search(ctx, agents, criteria, before, limit)
	if err != nil {
		return Page{}, err
	}
	var page Page
	if more {
		page.NextCursor = s.cursor(within, rows[limit-1].First)
	}
	page.Missions, err = s.read.Missions(ctx, within.Partition, rows)
	return page, err
}

// cursor is a position, signed so that only what we issued for this agent or organization is accepted.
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
