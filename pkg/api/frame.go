package api

import "encoding/json"

// FrameType says what a frame's data is.
type FrameType string

// The types of frame, each with its data.
const (
	FrameUser        FrameType = "user"         // UserData
	FrameText        FrameType = "text"         // a string to append
	FrameThinking    FrameType = "thinking"     // a string to append
	FrameSync        FrameType = "sync"         // SyncData
	FrameToolStart   FrameType = "tool_start"   // ToolStartData
	FrameToolEnd     FrameType = "tool_end"     // ToolEndData
	FrameUsage       FrameType = "usage"        // Usage
	FrameFileChanges FrameType = "file_changes" // FileChanges
	FrameWaiting     FrameType = "waiting"      // Wait
	FrameWarning     FrameType = "warning"      // ErrorData
	FrameDone        FrameType = "done"         // null
	FrameError       FrameType = "error"        // ErrorData
)

// Frame is one event of a mission's SSE stream.
type Frame struct {
	Type FrameType       `json:"type"`
	Data json.RawMessage `json:"data"`
	// Seq is the frame's SSE id.
	Seq    int    `json:"seq"`
	TurnID string `json:"turnId"`
	// Mission is set on a turn's last frame, done or error.
	Mission *Mission `json:"mission,omitempty"`
}

// UserData begins a turn, or steers it.
type UserData struct {
	Content     string     `json:"content"`
	Attachments []Attached `json:"attachments,omitempty"`
}

// SyncData replaces the turn's text so far.
type SyncData struct {
	Partial string `json:"partial"`
	Resync  bool   `json:"resync"`
	// DropThinkingFrom, if not 0, takes back the turn's thinking frames with this Seq or a higher one.
	DropThinkingFrom int `json:"dropThinkingFrom,omitempty"`
	// Restarted says that a program runs again from its start, and may repeat its tool calls.
	Restarted bool `json:"restarted,omitempty"`
}

// ToolStartData announces a tool call.
type ToolStartData struct {
	ID   string          `json:"id"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

// ToolEndData is a tool's result, clipped to 4,000 characters.
type ToolEndData struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	IsError bool   `json:"isError"`
	Content string `json:"content"`
}

// ErrorData is the cause of a failed turn, or a warning.
type ErrorData struct {
	Message string `json:"message"`
}
