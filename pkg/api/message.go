package api

// The roles of a [Message].
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
)

// Message is something that was said in a mission.
type Message struct {
	Role        string     `json:"role"`
	Content     string     `json:"content"`
	Turn        int        `json:"turn"`
	CreatedAt   Time       `json:"createdAt"`
	Attachments []Attached `json:"attachments,omitempty"`
}

// MessageList is a page of a mission's messages.
type MessageList struct {
	Messages   []Message `json:"messages"`
	NextCursor string    `json:"nextCursor,omitempty"`
}
