package worker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/houston/houston/internal/gen/workerv1"
)

// Turn is what an agent is asked to do. Its methods take the context that the agent's function or a
// step was given, or one that is derived from it.
type Turn struct {
	Input string
	// Mode is execute, plan or auto.
	Mode                                              string
	MissionID, ConversationID, AgentID, UserID, Scope string
	Metadata                                          map[string]string
	Instructions                                      string
	// OutputSchema is the JSON Schema that the result must fit, or nil.
	OutputSchema json.RawMessage
	Attachments  []Attachment
	// Delegates are the agents that [Turn.Delegate] may name.
	Delegates []Delegate
	// Traceparent is the W3C context of the turn's span, if it is traced.
	Traceparent string
	Files       Files

	// heard counts what Messages has given.
	heard atomic.Uint32
}

// Delegate is an agent to which a turn may hand work.
type Delegate struct{ ID, Name, Description string }

// Message is something that was said. Its Role is user or assistant.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func newTurn(a *workerv1.Assignment) *Turn {
	turn := &Turn{
		Input: a.GetInput(), Mode: a.GetMode(), MissionID: a.GetMissionId(), ConversationID: a.GetConversationId(), AgentID: a.GetAgentId(),
		UserID: a.GetUserId(), Scope: a.GetScope(), Metadata: a.GetMetadata(), Instructions: a.GetInstructions(), Traceparent: a.GetTraceparent(),
	}
	if schema := a.GetOutputSchema(); schema != "" {
		turn.OutputSchema = json.RawMessage(schema)
	}
	for _, file := range a.GetAttachments() {
		turn.Attachments = append(turn.Attachments, Attachment{Name: file.GetName(), MediaType: file.GetMediaType(), Path: file.GetPath(), Size: int(file.GetSize())})
	}
	for _, agent := range a.GetDelegates() {
		turn.Delegates = append(turn.Delegates, Delegate{ID: agent.GetId(), Name: agent.GetName(), Description: agent.GetDescription()})
	}
	return turn
}

// History is the conversation before this turn, oldest first.
func (*Turn) History(ctx context.Context) ([]Message, error) {
	return readMessages(ctx, func(after uint32) *workerv1.ReadRequest {
		return &workerv1.ReadRequest{What: &workerv1.ReadRequest_History{History: after}}
	})
}

// Messages is what people have said since the last call outside a step: messages that steer the turn, and
// words that came with approvals.
func (t *Turn) Messages(ctx context.Context) ([]string, error) {
	messages, err := remember(ctx, "messages", t.heard.Load(), func(ctx context.Context, heard uint32) ([]Message, error) {
		return readMessages(ctx, func(after uint32) *workerv1.ReadRequest {
			return &workerv1.ReadRequest{What: &workerv1.ReadRequest_Messages{Messages: heard + after}}
		})
	})
	if CurrentStep(ctx).Key == "" {
		t.heard.Add(uint32(len(messages)))
	}
	said := make([]string, len(messages))
	for i, message := range messages {
		said[i] = message.Content
	}
	return said, err
}

func readMessages(ctx context.Context, after func(uint32) *workerv1.ReadRequest) ([]Message, error) {
	for messages := []Message{}; ; {
		page, err := read(ctx, after(uint32(len(messages))))
		if err != nil {
			return nil, err
		}
		for _, message := range page.GetMessages() {
			messages = append(messages, Message{Role: message.GetRole(), Content: message.GetContent()})
		}
		if !page.GetMore() {
			return messages, nil
		}
	}
}

// Now is the time, and the same in each replay.
func (*Turn) Now(ctx context.Context) (time.Time, error) {
	return remember(ctx, "now", "", func(context.Context, string) (time.Time, error) { return time.Now().UTC(), nil })
}

// Random is a number from 0 up to 1, and the same in each replay.
func (*Turn) Random(ctx context.Context) (float64, error) {
	return remember(ctx, "random", "", func(context.Context, string) (float64, error) { return mathrand.Float64(), nil })
}

// UUID is a random UUID, and the same in each replay.
func (*Turn) UUID(ctx context.Context) (string, error) {
	return remember(ctx, "uuid", "", func(context.Context, string) (string, error) {
		var id [16]byte
		_, err := rand.Read(id[:])
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
		return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), err
	})
}

// remember runs what may differ between replays in a step of its own, unless ctx is in one.
func remember[A, R any](ctx context.Context, name string, arg A, fn func(context.Context, A) (R, error)) (R, error) {
	if CurrentStep(ctx).Key != "" {
		return fn(ctx, arg)
	}
	return Step(ctx, "turn."+name, fn, arg, Idempotent(), Hidden())
}

func read(ctx context.Context, request *workerv1.ReadRequest) (*workerv1.ReadResponse, error) {
	p, err := placeOf(ctx)
	if err != nil {
		return nil, err
	}
	return p.run.read(ctx, request)
}
