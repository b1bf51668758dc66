package mockmodel

import (
	"cmp"
	"fmt"
	"strings"
)

// Script is a model that makes each step's calls in turn, after saying "Step 1. " and so on, and
// then answers with every result in the conversation, one a line. It finds its place from the
// request alone, and signs thinking in each reply, so a changed prefix is refused.
//
// A call with no ID gets one that every step reuses, as some servers do.
func Script(steps ...[]ToolCall) Handler {
	return func(r *Request, a *Answer) {
		a.Thinking("Let me see.")
		step := r.Steps()
		if step >= len(steps) {
			a.Text(strings.Join(r.Results(), "\n"))
			return
		}
		a.Text(fmt.Sprintf("Step %d. ", step+1))
		for i, call := range steps[step] {
			a.ToolCall(cmp.Or(call.ID, fmt.Sprintf("call_%d", i)), call.Name, cmp.Or(call.Args, "{}"))
		}
	}
}

// Steps counts the assistant's messages that call tools.
func (r *Request) Steps() (steps int) {
	for _, m := range r.Messages {
		if len(m.ToolCalls) > 0 {
			steps++
		}
	}
	return steps
}

// Results returns the text of each tool result, without the mark that OpenAI's formats put on an error.
func (r *Request) Results() (results []string) {
	for _, m := range r.Messages {
		if m.Role == "tool" {
			results = append(results, strings.TrimPrefix(m.Text, "Error: "))
		}
	}
	return results
}
