package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/missions"
)

const (
	listSchema = `{"type": "object", "properties": {}, "additionalProperties": false}`

	startSchema = `{"type": "object", "required": ["agent", "input"], "additionalProperties": false, "properties": {
		"agent": {"type": "string", "description": "The agentSlug of the agent, from list_agents."},
		"input": {"type": "string", "description": "What the agent is to do. It cannot see your conversation, so include all that it needs."},
		"mode": {"type": "string", "enum": ["execute", "plan", "auto"], "default": "auto",
			"description": "execute acts directly, plan changes nothing and ends with a plan, and auto lets the agent decide whether to plan before it acts."},
		"metadata": {` + metadataShape + `, "description": "Up to 32 labels of your own, such as a ticket's id, by which to find the mission again."},
		"outputSchema": {"type": "object", "description": "A JSON Schema, if you want data back. The completed mission then has output, a value that fits it."},
		"attachments": {"type": "array", "description": "Files for the agent. Each has name and data, or else upload.", "items": {
			"type": "object", "additionalProperties": false, "properties": {
				"name": {"type": "string", "description": "The file's name, with no folder."},
				"mediaType": {"type": "string", "description": "Such as image/png or application/pdf."},
				"data": {"type": "string", "description": "The content in base64. The whole request may have 1 MiB."},
				"upload": {"type": "string", "description": "The id of a file that the user has uploaded."}}}}}}`

	// Some clients' models take no list of types.
	metadataShape = `"type": "object", "additionalProperties": {"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]}`

	missionSchema = `{"type": "object", "required": ["missionId"], "additionalProperties": false, "properties": {
		"missionId": {"type": "string", "description": "The mission's id, from start_mission."}}}`
)

func (s *surface) newServer() *sdk.Server {
	var version string
	if build, ok := debug.ReadBuildInfo(); ok {
		version = build.Main.Version
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "houston", Version: cmp.Or(version, "(devel)")}, &sdk.ServerOptions{
		Instructions: "Give work to agents. Choose one with list_agents, call start_mission, then poll get_mission until the status is neither queued nor running.",
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	addTool(server, listSchema, s.listAgents, &sdk.Tool{
		Name: "list_agents", Title: "List agents", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
		Description: "List the agents that you can give a mission. Pass an agent's agentSlug to start_mission.",
	})
	addTool(server, startSchema, s.startMission, &sdk.Tool{
		Name: "start_mission", Title: "Start a mission",
		Description: "Give an agent a piece of work. This returns at once with no result, and with the status running, or queued if the mission " +
			"waits for its turn. A queued mission starts by itself, so do not send it again. " +
			"Poll get_mission with the id, every few seconds, until the status is neither queued nor running.",
	})
	addTool(server, missionSchema, s.byID(s.missions.Get), &sdk.Tool{
		Name: "get_mission", Title: "Get a mission", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
		Description: "Read a mission. While its status is queued or running, wait a few seconds and poll again. Then it is completed, with a result, " +
			"and with output if it has an output schema; " +
			"failed, with an error; or canceled. If it waits for a person, it has pendingInteraction, and howToAnswer says where. " +
			"Tell the user of any warnings. " +
			"A running mission that has waiting is suspended for a time, a signal or its children, and a queued one may have startAt. " +
			"Either can last days, so tell the user and stop polling if the time is far off. " +
			"If it waits for a worker, tell the user what howToAnswer says.",
	})
	addTool(server, missionSchema, s.byID(s.missions.Cancel), &sdk.Tool{
		Name: "cancel_mission", Title: "Cancel a mission", Annotations: &sdk.ToolAnnotations{IdempotentHint: true},
		Description: "Stop a running mission, or withdraw one that is queued or waits for an approval. What the agent has already done stays done.",
	})
	return server
}

type agentList struct {
	Agents []listedAgent `json:"agents"`
}

type listedAgent struct {
	AgentSlug string `json:"agentSlug"`
	Name      string `json:"name"`
}

func (s *surface) listAgents(e exchange, _ struct{}) (agentList, error) {
	agents, err := s.directory.Agents(e.Context(), e.caller)
	if err := cmp.Or(err, budget.Hold(e.Context(), int64(len(agents))*budget.PerListed)); err != nil {
		return agentList{}, err
	}
	list := agentList{Agents: make([]listedAgent, len(agents))}
	for i, agent := range agents {
		list.Agents[i] = listedAgent{AgentSlug: agent.Log.ID, Name: agent.Name}
	}
	return list, nil
}

type startArguments struct {
	Agent string `json:"agent"`
	Input string `json:"input"`
	Mode  string `json:"mode"`

	Metadata     api.Metadata     `json:"metadata"`
	Attachments  []api.Attachment `json:"attachments"`
	OutputSchema json.RawMessage  `json:"outputSchema"`
}

func (s *surface) startMission(e exchange, args startArguments) (mission, error) {
	started, err := s.missions.Start(e.Context(), e.caller, cleanID(args.Agent), missions.Request{
		StartRequest: api.StartRequest{
			Input: args.Input, Mode: args.Mode, Metadata: args.Metadata, Attachments: args.Attachments, OutputSchema: args.OutputSchema,
		},
		IdempotencyKey: e.Header.Get("Idempotency-Key"),
	})
	return s.present(e, started.Mission), err
}

type missionArguments struct {
	MissionID string `json:"missionId"`
}

// byID is a tool that acts on a mission, whose agent the model need not name.
func (s *surface) byID(act func(context.Context, directory.Caller, string, string) (api.Mission, error)) func(exchange, missionArguments) (mission, error) {
	return func(e exchange, args missionArguments) (mission, error) {
		id := cleanID(args.MissionID)
		agent, err := s.missions.Locate(e.Context(), e.caller, id)
		if err != nil {
			return mission{}, err
		}
		found, err := act(e.Context(), e.caller, agent, id)
		return s.present(e, found), err
	}
}

func cleanID(id string) string { return strings.ToLower(strings.TrimSpace(id)) }

type mission struct {
	api.Mission
	// HowToAnswer is set while the mission waits for a person or a worker, since no tool continues one.
	HowToAnswer string `json:"howToAnswer,omitempty"`
}

func (s *surface) present(e exchange, m api.Mission) mission {
	if view.AwaitsWorker(m.Waiting) {
		return mission{Mission: m, HowToAnswer: view.WorkerAdvice(m.Waiting.Name)}
	} else if m.PendingInteraction == nil {
		return mission{Mission: m}
	}
	body := `{"input": "the answer"}`
	if slices.ContainsFunc(m.PendingInteraction.Steps, func(step api.Interaction) bool { return step.Kind == api.InteractionApproval }) {
		body = `{"approvals": [{"id": "a step's id", "approved": true}]}`
	}
	return mission{Mission: m, HowToAnswer: fmt.Sprintf(
		"This mission waits for a person, and no tool here can answer it. Show them the result. They answer by sending %s, "+
			"with the same key and organization, to POST %s/v1/agents/%s/missions/%s/messages. Then poll get_mission again.",
		body, cmp.Or(s.publicURL, "http://"+e.Host), m.AgentSlug, m.ID)}
}
