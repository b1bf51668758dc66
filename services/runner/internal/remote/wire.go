package remote

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/houston/houston/internal/domain/schema"
)

// The codes of JSON-RPC and of A2A.
const (
	codeMethodNotFound  = -32601
	codeInternal        = -32603
	codeTaskNotFound    = -32001
	codeNotCancelable   = -32002
	codeUnsupported     = -32004
	codeInvalidResponse = -32006
	codeVersion         = -32009
)

// These types serve both versions. Only 0.3 has kind.
type (
	call struct {
		JSONRPC string `json:"jsonrpc"`
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  params `json:"params"`
	}
	params struct {
		Tenant        string          `json:"tenant,omitempty"`
		ID            string          `json:"id,omitempty"`
		Message       *message        `json:"message,omitempty"`
		Configuration map[string]bool `json:"configuration,omitempty"`
	}
	response struct {
		Result json.RawMessage `json:"result"`
		Error  *rpcError       `json:"error"`
	}
	rpcError struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	// sendResult is a task or a message itself in 0.3, and has one under its name in 1.0.
	sendResult struct {
		task
		Parts   []part   `json:"parts"`
		Task    *task    `json:"task"`
		Message *message `json:"message"`
	}
	task struct {
		ID     string `json:"id"`
		Status struct {
			State   string  `json:"state"`
			Message message `json:"message"`
		} `json:"status"`
		Artifacts []struct {
			Parts []part `json:"parts"`
		} `json:"artifacts"`
		History []message `json:"history"`
	}
	message struct {
		Kind      string          `json:"kind,omitempty"`
		MessageID string          `json:"messageId"`
		Role      string          `json:"role"`
		Parts     []part          `json:"parts"`
		Metadata  json.RawMessage `json:"metadata,omitempty"`
	}
	part struct {
		Kind string          `json:"kind,omitempty"`
		Text *string         `json:"text,omitempty"`
		Data json.RawMessage `json:"data,omitempty"`
		// A file is under file in 0.3, and in the part itself in 1.0.
		File struct {
			Name string `json:"name"`
			URI  string `json:"uri"`
		} `json:"file,omitzero"`
		Filename string `json:"filename,omitempty"`
		URL      string `json:"url,omitempty"`
	}
)

func (e rpcError) Error() string { return fmt.Sprintf("%s (error %d)", e.Message, e.Code) }

// codeOf is 0 for an error that is not the agent's own.
func codeOf(err error) int {
	failed, _ := errors.AsType[rpcError](err)
	return failed.Code
}

func pick[T any](at endpoint, v03, v10 T) T {
	if at.v1 {
		return v10
	}
	return v03
}

func (at endpoint) calling(v03, v10 string, with params) call {
	with.Tenant = at.tenant
	return call{JSONRPC: "2.0", ID: 1, Method: pick(at, v03, v10), Params: with}
}

func (at endpoint) sending(messageID, input string) call {
	sent := &message{
		Kind: pick(at, "message", ""), MessageID: messageID, Role: pick(at, "user", "ROLE_USER"),
		Parts:    []part{{Kind: pick(at, "text", ""), Text: &input}},
		Metadata: json.RawMessage(`{"queueIfBusy":true}`), // Another houston reads this.
	}
	atOnce := pick(at, map[string]bool{"blocking": false}, map[string]bool{"returnImmediately": true})
	return at.calling("message/send", "SendMessage", params{Message: sent, Configuration: atOnce})
}

func (at endpoint) getting(id string) call { return at.calling("tasks/get", "GetTask", params{ID: id}) }

func (at endpoint) canceling(id string) call {
	return at.calling("tasks/cancel", "CancelTask", params{ID: id})
}

func (r sendResult) outcome() Task {
	switch {
	case r.Task != nil:
		return r.Task.outcome()
	case r.Message != nil:
		return Task{Done: true, Content: textOf(r.Message.Parts)}
	case r.Parts != nil:
		return Task{Done: true, Content: textOf(r.Parts)}
	}
	return r.task.outcome()
}

// outcome goes on waiting in any other state, such as one in which the task needs a person.
func (t task) outcome() Task {
	var texts []string
	for _, artifact := range t.Artifacts {
		if text := textOf(artifact.Parts); text != "" {
			texts = append(texts, text)
		}
	}
	artifacts, status := strings.Join(texts, "\n\n"), textOf(t.Status.Message.Parts)
	switch state := strings.TrimPrefix(strings.ToLower(t.Status.State), "task_state_"); state {
	case "completed":
		return Task{ID: t.ID, Done: true, Content: cmp.Or(artifacts, status, t.lastSaid())}
	case "failed", "canceled", "cancelled", "rejected":
		cause := "the remote task ended as " + state + ": " + cmp.Or(status, artifacts, t.lastSaid(), "it gave no reason")
		return Task{ID: t.ID, Done: true, IsError: true, Content: cause}
	}
	return Task{ID: t.ID}
}

func (t task) lastSaid() string {
	for _, said := range slices.Backward(t.History) {
		if said.Role == "agent" || said.Role == "ROLE_AGENT" {
			return textOf(said.Parts)
		}
	}
	return ""
}

// textOf puts nothing between two texts, since an agent that streams stores each piece as a part.
func textOf(parts []part) string {
	var all bytes.Buffer
	afterText := false
	for i, p := range parts {
		if i == len(parts)-1 && p.repeats(all.String()) {
			break
		}
		if i > 0 && (p.Text == nil || !afterText) {
			all.WriteByte('\n')
		}
		switch afterText = p.Text != nil; {
		case p.Text != nil:
			all.WriteString(*p.Text)
		case p.Data != nil:
			_ = json.Compact(&all, p.Data) // It was decoded, so it is valid.
		default:
			fmt.Fprintf(&all, "[file %q: %s]", cmp.Or(p.Filename, p.File.Name), cmp.Or(p.URL, p.File.URI, "its content is left out"))
		}
	}
	return strings.ToValidUTF8(all.String(), "\ufffd")
}

var anyJSON = sync.OnceValue(func() *schema.Schema {
	compiled, _ := schema.Compile([]byte("{}")) // It is valid.
	return compiled
})

// repeats reports whether a part is data that a text has already, as a houston's typed result is. In 0.3, that
// wraps any value but an object.
func (p part) repeats(text string) bool {
	if p.Text != nil || p.Data == nil {
		return false
	}
	said, err := anyJSON().Parse(text)
	if err != nil {
		return false
	}
	// Both were read as JSON. To encode them again gives them the same spaces and escapes.
	data, _ := json.Marshal(p.Data)
	value, _ := json.Marshal(said)
	return bytes.Equal(data, value) || string(data) == `{"value":`+string(value)+"}"
}
