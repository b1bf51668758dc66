package mockmodel

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Request is a call to the model, in the same terms for every format.
type Request struct {
	// Number counts the server's requests, from 1.
	Number   int
	Format   string
	Model    string
	System   string
	Messages []Message
	Tools    []Tool
	// OutputSchema is what the answer is to be held to, if anything.
	OutputSchema json.RawMessage
	Header       http.Header
	Body         []byte

	// prefix is a hash of all that was parsed so far, as it was on the wire.
	prefix [sha256.Size]byte
}

// Message is an entry of the transcript. Each tool result is a message of its own.
type Message struct {
	// Role is user, assistant or tool.
	Role string
	Text string
	// Thinking is signed thinking that came back intact.
	Thinking  string
	ToolCalls []ToolCall
	// CallID is the call that a tool message answers.
	CallID string
	Files  []File
}

// ToolCall is an assistant's request to run a tool.
type ToolCall struct{ ID, Name, Args string }

var plainName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func (c ToolCall) malformed() bool {
	return c.ID == "" || !plainName.MatchString(c.Name) || !strings.HasPrefix(c.Args, "{") || !json.Valid([]byte(c.Args))
}

// Tool is a tool that the request offers.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Input is the text of the last user message.
func (r *Request) Input() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == "user" {
			return m.Text
		}
	}
	return ""
}

// wireRequest has the fields of all three formats.
type wireRequest struct {
	Model           string
	Stream          bool
	Store           *bool
	MaxTokens       int `json:"max_tokens"`
	System          content
	Instructions    string
	Messages, Input []json.RawMessage
	Tools           []wireTool
	wireFormats
}

type wireTool struct {
	Name, Description string
	Parameters        json.RawMessage
	InputSchema       json.RawMessage `json:"input_schema"`
	Function          *wireTool
}

// part has the fields of any content block, item or message.
type part struct {
	Type, Role, ID, Name      string
	Text, Thinking, Arguments string
	Content, Output, Summary  content
	Input                     json.RawMessage
	Function                  *part
	Signature                 string
	EncryptedContent          string `json:"encrypted_content"`
	Extra                     string `json:"mock_extra"`
	CallID                    string `json:"call_id"`
	ToolUseID                 string `json:"tool_use_id"`
	ToolCallID                string `json:"tool_call_id"`
	ToolCalls                 []part `json:"tool_calls"`
	ReasoningDetails          []part `json:"reasoning_details"`
	IsError                   bool   `json:"is_error"`
	wireFile
}

// content is a list of parts, which a string may stand for.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var text strings.Builder
	for _, p := range c {
		text.WriteString(p.Text)
	}
	return text.String()
}

func (r *Request) parse(d dialect) error {
	var wire wireRequest
	if err := json.Unmarshal(r.Body, &wire); err != nil {
		return err
	}
	if wire.Model == "" || !wire.Stream {
		return errors.New("model and stream are required")
	}
	if err := d.check(wire); err != nil {
		return err
	}
	if err := r.readFormat(wire.wireFormats); err != nil {
		return err
	}
	r.Model, r.System = wire.Model, wire.System.text()+wire.Instructions
	for _, tool := range wire.Tools {
		tool := cmp.Or(tool.Function, &tool)
		r.Tools = append(r.Tools, Tool{tool.Name, tool.Description, slices.Concat(tool.Parameters, tool.InputSchema)})
	}
	r.prefix = sha256.Sum256(fmt.Appendf(nil, "%q %q", r.System, r.Tools))

	before := r.prefix // What the assistant message being read was written after.
	for i, raw := range slices.Concat(wire.Messages, wire.Input) {
		var entry part
		if err := json.Unmarshal(raw, &entry); err != nil {
			return err
		}
		if err := d.read(entry, r.signedOver(before)); err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
		r.prefix = sha256.Sum256(append(r.prefix[:], raw...))
		if n := len(r.Messages); n == 0 || r.Messages[n-1].Role != "assistant" {
			before = r.prefix
		}
	}
	return cmp.Or(r.checkFiles(), r.checkTranscript())
}

func (r *Request) checkTranscript() error {
	messages := r.Messages
	if len(messages) == 0 || messages[len(messages)-1].Role == "assistant" {
		return errors.New("the conversation must end with a user message or a tool result")
	}
	var open []ToolCall
	for n, m := range messages {
		if r.Format != Anthropic && m.Role == "user" && n > 0 && messages[n-1].Role == "tool" {
			return errors.New("a user's message cannot follow a tool's")
		}
		if slices.ContainsFunc(m.ToolCalls, ToolCall.malformed) {
			return errors.New("a tool call needs an id, a plain name and a JSON object as its arguments")
		}
		if m.Role == "tool" {
			i := slices.IndexFunc(open, func(call ToolCall) bool { return call.ID == m.CallID })
			if i < 0 {
				return fmt.Errorf("tool result %q follows no call", m.CallID)
			}
			open = slices.Delete(open, i, i+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		if strings.TrimSpace(m.Text) == "" && len(m.ToolCalls) == 0 {
			return errEmptyText
		}
		open = slices.Clone(m.ToolCalls)
	}
	if len(open) > 0 {
		return fmt.Errorf("tool call %q has no result right after it", open[0].ID)
	}
	return nil
}

var errEmptyText = errors.New("text must not be empty")

// extra is the value of a field on signed thinking that no SDK knows, and that must come back too.
const extra = "kept"

// signedOver is what thinking that followed a prefix is bound to.
func (r *Request) signedOver(prefix [sha256.Size]byte) [sha256.Size]byte {
	if r.Format != Anthropic {
		return sha256.Sum256([]byte(r.Model))
	}
	return prefix
}

func sign(prefix [sha256.Size]byte, thinking string) string {
	return fmt.Sprintf("%x", sha256.Sum256(append(prefix[:], thinking...)))
}

// addThinking takes thinking that came back, if it is as it was signed.
func (m *Message) addThinking(signed part, thinking string, prefix [sha256.Size]byte) error {
	if signed.Signature+signed.EncryptedContent != sign(prefix, thinking) || signed.Extra != extra {
		return errors.New("signed thinking was altered, or is bound to a different conversation")
	}
	m.Thinking += thinking
	return nil
}
