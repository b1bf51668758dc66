package mcp

import (
	"cmp"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/missions"
)

const searchSchema = `{"type": "object", "additionalProperties": false, "properties": {
	"agent": {"type": "string", "description": "An agentSlug from list_agents, or several with commas. The default is all agents."},
	"status": {"type": "string", "description": "queued, running, waiting (for a person), completed, failed or canceled, or several with commas."},
	"metadata": {` + metadataShape + `, "description": "Keys and the exact values that a mission's metadata must have."},
	"q": {"type": "string", "description": "Whole words that the title must have, in any letter case."},
	"scope": {"type": "string", "description": "The scope that a mission was started in."},
	"createdAfter": {"type": "string", "description": "A time with its offset, such as 2030-01-31T09:00:00Z."},
	"createdBefore": {"type": "string", "description": "A time, as for createdAfter."},
	"scheduleId": {"type": "string", "description": "The id of the schedule that started a mission."},
	"parent": {"type": "string", "description": "The id of the mission that delegated it."},
	"limit": {"type": "integer", "minimum": 1, "maximum": 50, "default": 20, "description": "How many to return."},
	"cursor": {"type": "string", "description": "The nextCursor of the page before, to go on with the same filters."}}}`

// A page must leave room in a model's context.
const defaultPage, errorLength = 20, 300

func (s *surface) addSearch(server *sdk.Server) *sdk.Server {
	addTool(server, searchSchema, s.search, &sdk.Tool{
		Name: "search_missions", Title: "Search missions", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
		Description: "Find missions that fit all the filters given, newest first. Each is a summary: call get_mission with its id for its result. " +
			"If there is a nextCursor, there are more.",
	})
	return server
}

type searchArguments struct {
	Agent         string       `json:"agent"`
	Status        api.Status   `json:"status"`
	Metadata      api.Metadata `json:"metadata"`
	Words         string       `json:"q"`
	Scope         string       `json:"scope"`
	CreatedAfter  string       `json:"createdAfter"`
	CreatedBefore string       `json:"createdBefore"`
	ScheduleID    string       `json:"scheduleId"`
	Parent        string       `json:"parent"`
	// Limit is whole, and may be written 20.0.
	Limit  float64 `json:"limit"`
	Cursor string  `json:"cursor"`
}

type found struct {
	Missions   []summary `json:"missions"`
	NextCursor string    `json:"nextCursor,omitempty"`
}

type summary struct {
	ID          string       `json:"id"`
	AgentSlug   string       `json:"agentSlug"`
	Status      api.Status   `json:"status"`
	Title       string       `json:"title,omitempty"`
	CreatedAt   api.Time     `json:"createdAt"`
	CompletedAt api.Time     `json:"completedAt,omitzero"`
	Error       string       `json:"error,omitempty"`
	Scope       string       `json:"scope,omitempty"`
	Metadata    api.Metadata `json:"metadata,omitempty"`
	// WaitsForPerson stands for the mission's pendingInteraction.
	WaitsForPerson bool `json:"waitsForPerson,omitempty"`
}

func (s *surface) search(e exchange, args searchArguments) (found, error) {
	after, afterErr := web.TimeOf("createdAfter", args.CreatedAfter)
	before, beforeErr := web.TimeOf("createdBefore", args.CreatedBefore)
	if err := cmp.Or(afterErr, beforeErr); err != nil {
		return found{}, err
	}
	page, err := s.missions.Search(e.Context(), e.caller, missions.Query{
		Limit: cmp.Or(int(args.Limit), defaultPage), Cursor: strings.TrimSpace(args.Cursor),
		Agent: args.Agent, Status: args.Status, Scope: args.Scope, Metadata: args.Metadata, Words: args.Words,
		CreatedAfter: after, CreatedBefore: before, ScheduleID: args.ScheduleID, Parent: args.Parent,
	})
	if err != nil {
		return found{}, err
	}
	result := found{Missions: []summary{}, NextCursor: page.NextCursor}
	for m, err := range page.Missions {
		if err != nil {
			return found{}, err
		}
		result.Missions = append(result.Missions, summary{
			ID: m.ID, AgentSlug: m.AgentSlug, Status: m.Status, Title: m.Title, CreatedAt: m.CreatedAt, CompletedAt: m.CompletedAt,
			Error: strings.Clone(view.Clip(m.Error, errorLength)), Scope: m.Scope, Metadata: m.Metadata, WaitsForPerson: m.PendingInteraction != nil,
		})
	}
	return result, nil
}
