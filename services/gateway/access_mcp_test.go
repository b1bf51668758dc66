package gateway

func toolCall(name, args string) string {
	return `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "` + name + `", "arguments": {` + args + `}}}`
}

var _ = addRows(
	row{route: "POST /mcp", body: toolCall("list_agents", ""), keys: true, may: seers, ok: "200 Confidant", hidden: `200 {"agents":[]}`},
	row{route: "POST /mcp/{$}", body: toolCall("list_agents", ""), keys: true, may: seers, ok: "200 Confidant", hidden: `200 {"agents":[]}`},
	row{route: "POST /mcp", body: toolCall("start_mission", `"agent": "{agent}", "input": "x"`), keys: true, may: seers, ok: `200 "status":"running"`, hidden: "200 agent not found"},
	row{route: "POST /mcp", path: "/mcp?tools=all", body: toolCall("search_missions", ""), keys: true, may: seers, ok: `200 "id":"{mission}"`, hidden: `200 {"missions":[]}`},
	row{route: "POST /mcp", body: toolCall("get_mission", `"missionId": "{mission}"`), keys: true, may: seers, ok: `200 "id":"{mission}"`, hidden: "200 mission not found"},
	row{route: "POST /mcp", body: toolCall("cancel_mission", `"missionId": "{mission}"`), keys: true, may: seers, ok: `200 "status":"canceled"`, hidden: "200 mission not found", prepare: (*scene).startMission},
)
