package api

import "encoding/json"

// The roles of a [Message].
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
)

// Message is something that was sent to a mission, or how one of its turns ended.
type Message struct {
	Role string `json:"role"`
	// Content is a user's input, or a completed turn's result.
	Content string `json:"content"`
	// Turn is 0 while no turn has taken the message.
	Turn      int  `json:"turn"`
	CreatedAt Time `json:"createdAt"`

	Attachments []Attached `json:"attachments,omitempty"`
	Approvals   []Answered `json:"approvals,omitempty"`
	// Steered says that the turn read the message while it ran.
	Steered bool `json:"steered,omitempty"`
	// Queued says that the message's frame is still to come after [MessageList.After].
	Queued  bool `json:"queued,omitempty"`
	StartAt Time `json:"startAt,omitzero"`
	// Withdrawn says that the turn ended without having read the message.
	Withdrawn bool `json:"withdrawn,omitempty"`

	// Only an assistant's message has the rest, which are as the turn left them on its [Mission].
	Status             Status              `json:"status,omitempty"`
	Error              string              `json:"error,omitempty"`
	Output             json.RawMessage     `json:"output,omitempty"`
	Interrupted        bool                `json:"interrupted,omitempty"`
	PendingInteraction *PendingInteraction `json:"pendingInteraction,omitempty"`
}

// Answered is an [Approval] that was given.
type Answered struct {
	Approval
	// Expired says that nobody answered in time.
	Expired bool `json:"expired,omitempty"`
}

// MessageList is a page of a mission's messages. All pages show the mission as it was when the first was read.
type MessageList struct {
	Messages   []Message `json:"messages"`
	NextCursor string    `json:"nextCursor,omitempty"`
	// After is the SSE cursor from which the mission's stream gives what the pages do not.
	After int `json:"after"`
}
