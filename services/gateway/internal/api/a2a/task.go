package a2a

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
)

// The states of 1.0 that a mission can be in.
const (
	stateSubmitted     = "TASK_STATE_SUBMITTED"
	stateWorking       = "TASK_STATE_WORKING"
	stateCompleted     = "TASK_STATE_COMPLETED"
	stateInputRequired = "TASK_STATE_INPUT_REQUIRED"
	stateFailed        = "TASK_STATE_FAILED"
	stateCanceled      = "TASK_STATE_CANCELED"
)

var states = map[api.Status]struct{ v03, v10 string }{
	api.Queued:    {"submitted", stateSubmitted},
	api.Running:   {"working", stateWorking},
	api.Completed: {"completed", stateCompleted},
	api.Failed:    {"failed", stateFailed},
	api.Canceled:  {"canceled", stateCanceled},
}

// These types serve both versions. Only 0.3 has kind, final, and a history that is empty.
type (
	task struct {
		ID        string     `json:"id"`
		ContextID string     `json:"contextId"`
		Kind      string     `json:"kind,omitempty"`
		Status    status     `json:"status"`
		History   []message  `json:"history,omitzero"`
		Artifacts []artifact `json:"artifacts,omitzero"`
		Metadata  metadata   `json:"metadata,omitzero"`
	}
	status struct {
		State     string   `json:"state"`
		Timestamp string   `json:"timestamp"`
		Message   *message `json:"message,omitempty"`
	}
	// about is what a task's messages and updates begin with.
	about struct {
		Kind      string `json:"kind,omitempty"`
		TaskID    string `json:"taskId"`
		ContextID string `json:"contextId"`
	}
	message struct {
		about
		MessageID string       `json:"messageId"`
		Role      string       `json:"role"`
		Parts     []part       `json:"parts"`
		Metadata  saidMetadata `json:"metadata,omitzero"`
	}
	part struct {
		Kind      string          `json:"kind,omitempty"`
		Text      *string         `json:"text,omitempty"`
		Data      json.RawMessage `json:"data,omitempty"`
		MediaType string          `json:"mediaType,omitempty"`
		Metadata  json.RawMessage `json:"metadata,omitempty"`
	}
	artifact struct {
		ArtifactID string `json:"artifactId"`
		Name       string `json:"name"`
		Parts      []part `json:"parts"`
	}
	artifactUpdate struct {
		about
		Artifact  artifact `json:"artifact"`
		Append    bool     `json:"append"`
		LastChunk bool     `json:"lastChunk"`
	}
	statusUpdate struct {
		about
		Status   status   `json:"status"`
		Final    *bool    `json:"final,omitempty"`
		Metadata metadata `json:"metadata,omitzero"`
	}
	taskList struct {
		Tasks         []task `json:"tasks"`
		NextPageToken string `json:"nextPageToken"`
		PageSize      int    `json:"pageSize"`
		TotalSize     int    `json:"totalSize"`
	}
)

// waitOf is a mission's wait as its frame has it, or nil.
func waitOf(m api.Mission) (wait json.RawMessage) {
	if m.Waiting != nil {
		wait, _ = json.Marshal(m.Waiting) // Texts and a time always encode.
	}
	return wait
}

// task shows a mission, whose status last changed at the given time.
func (v version) task(m api.Mission, changed time.Time) task {
	t := task{
		ID: m.ID, ContextID: contextOf(m), Kind: pick(v, "task", ""), History: pick(v, []message{}, nil),
		Status:   v.status(m, changed),
		Metadata: metadata{Scope: m.Scope, PendingInteraction: m.PendingInteraction, Waiting: waitOf(m), StartAt: m.StartAt, Warnings: m.Warnings, given: m.Metadata},
	}
	if m.Status == api.Completed {
		t.Artifacts = []artifact{v.artifact(m, append(v.parts(m.Result), v.data(m.Output)...))}
	}
	return t
}

func (v version) status(m api.Mission, changed time.Time) status {
	s := status{
		State:     pick(v, states[m.Status].v03, states[m.Status].v10),
		Timestamp: changed.UTC().Format(pick(v, time.RFC3339, "2006-01-02T15:04:05.000Z")),
	}
	switch {
	case m.Status == api.Failed:
		s.Message = v.message(m, m.Error)
	case v == v10 && m.PendingInteraction != nil:
		s.State, s.Message = stateInputRequired, v.message(m, m.Result)
	case view.AwaitsWorker(m.Waiting):
		s.Message = v.message(m, view.WorkerAdvice(m.Waiting.Name))
	}
	return s
}

// isTerminal reports whether 1.0 holds that nothing more can happen to a mission.
func isTerminal(m api.Mission) bool { return !m.Status.Active() && m.PendingInteraction == nil }

func (v version) about(m api.Mission, kind string) about {
	return about{Kind: pick(v, kind, ""), TaskID: m.ID, ContextID: contextOf(m)}
}

func (v version) message(m api.Mission, text string) *message {
	return &message{
		about: v.about(m, "message"), MessageID: m.ID + "-" + strconv.Itoa(m.Turn) + "-status",
		Role: pick(v, "agent", "ROLE_AGENT"), Parts: v.parts(text),
	}
}

func (v version) artifact(m api.Mission, parts []part) artifact {
	return artifact{ArtifactID: m.ID + "-result", Name: "result", Parts: parts}
}

func (v version) parts(text string) []part { return []part{{Kind: pick(v, "text", ""), Text: &text}} }

// data is the part of a typed result, if there is one. In 0.3 it must be an object, so any other value
// is wrapped and marked as the official SDKs do it.
func (v version) data(output json.RawMessage) []part {
	switch {
	case len(output) == 0:
		return nil
	case v == v10:
		return []part{{Data: output, MediaType: "application/json"}}
	case output[0] == '{':
		return []part{{Kind: "data", Data: output}}
	}
	return []part{{Kind: "data", Data: slices.Concat([]byte(`{"value":`), output, []byte("}")), Metadata: json.RawMessage(`{"data_part_compat":true}`)}}
}

// contextOf is the name that the client gave a mission's conversation, or else its id.
func contextOf(m api.Mission) string { return cmp.Or(m.ContextID, m.ConversationID) }

// event is the result of a send, or of one response in a stream. Where 0.3 tells its type by
// kind, 1.0 puts it under a name.
func (v version) event(name string, value any) any {
	return pick[any](v, value, map[string]any{name: value})
}
