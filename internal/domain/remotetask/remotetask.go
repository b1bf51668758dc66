// Package remotetask is what gateways ask runners about the tasks of remote agents.
package remotetask

import (
	"time"

	"github.com/houston/houston/internal/domain/relay"
)

// AtOnce bounds the questions about one remote agent that a gateway, or a runner, has under way.
const AtOnce = 16

// Questions go to any runner that has the remote agent.
var Questions = relay.Topic[Question, Answer]{Name: "tasks", Timeout: 15 * time.Second, AtOnce: AtOnce}

// Question asks how a task stands.
type Question struct {
	TaskID string `json:"taskId"`
	// Cancel asks to cancel it instead.
	Cancel bool `json:"cancel,omitempty"`
}

// Answer is what the remote agent said.
type Answer struct {
	// Heard is false if the question is to be put again. Trouble may then say why.
	Heard   bool   `json:"heard"`
	Trouble string `json:"trouble,omitempty"`
	// Done says that the task is over, or is as canceled as it can be.
	Done bool `json:"done,omitempty"`
	// Content is UTF-8. As bytes, its size in JSON does not depend on what it says.
	Content []byte `json:"content,omitempty"`
	IsError bool   `json:"isError,omitempty"`
}

// MaxContent is how much content fits in a NATS message.
func MaxContent(maxPayload int64) int {
	const otherFields = 1024
	return int(maxPayload-otherFields) / 4 * 3
}
