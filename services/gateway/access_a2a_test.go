package gateway

const (
	a2aEndpoint = "/a2a/{org}/{agent}"
	a2aCard     = "/.well-known/agent-card.json"
)

func a2aBody(method, params string) string {
	return `{"jsonrpc": "2.0", "id": 1, "method": "` + method + `", "params": ` + params + `}`
}

func cardRow(path string) row {
	return row{route: "GET " + a2aEndpoint + path, keys: true, may: seers, ok: "200 Confidant", hidden: noAgent}
}

func a2aRow(method, params, ok string) row {
	return row{route: "POST " + a2aEndpoint, body: a2aBody(method, params), keys: true, may: seers, ok: ok, hidden: `200 "code":-32602,"message":"agent not found"`}
}

func (r row) whileRunning() row {
	r.prepare = (*scene).startMission
	return r
}

func (r row) withSlash() row {
	r.route += "/{$}"
	return r
}

const (
	aTask      = `{"id": "{mission}"}`
	oldMessage = `{"message": {"role": "user", "parts": [{"kind": "text", "text": "go"}]}}`
	newMessage = `{"message": {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "go"}]}, "configuration": {"returnImmediately": true}}`
)

var _ = addRows(
	cardRow(a2aCard), cardRow(""), cardRow("").withSlash(), cardRow("/.well-known"+a2aCard), cardRow(a2aCard+a2aCard),
	row{route: "GET " + a2aEndpoint, path: "/a2a/{team}/{new}", keys: true, may: members, ok: noAgent, refused: "403 org mismatch"},

	a2aRow("message/send", oldMessage, "200 working"),
	a2aRow("message/stream", oldMessage, "200 working"),
	a2aRow("tasks/get", aTask, "200 canceled"),
	a2aRow("tasks/get", aTask, "200 canceled").withSlash(),
	a2aRow("tasks/cancel", aTask, "200 canceled").whileRunning(),
	a2aRow("tasks/resubscribe", aTask, "200 working").whileRunning(),
	a2aRow("SendMessage", newMessage, "200 TASK_STATE_WORKING"),
	a2aRow("SendStreamingMessage", newMessage, "200 TASK_STATE_WORKING"),
	a2aRow("GetTask", aTask, "200 TASK_STATE_CANCELED"),
	a2aRow("CancelTask", aTask, "200 TASK_STATE_CANCELED").whileRunning(),
	a2aRow("SubscribeToTask", aTask, "200 TASK_STATE_WORKING").whileRunning(),
	a2aRow("ListTasks", `{}`, "200 {mission}"),
)
