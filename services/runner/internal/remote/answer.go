package remote

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/remotetask"
)

// Answer tells gateways, until ctx ends, how tasks stand, and cancels tasks for them.
func (a *Agents) Answer(ctx context.Context, conn *nats.Conn) error {
	for name, agent := range a.named {
		if agent.lacksKey() {
			continue // Another runner may have it.
		}
		err := remotetask.Questions.Answer(ctx, conn, name, agent.Orgs, func(ctx context.Context, question remotetask.Question) remotetask.Answer {
			return agent.answer(ctx, question, remotetask.MaxContent(conn.MaxPayload()))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) answer(ctx context.Context, question remotetask.Question, room int) remotetask.Answer {
	task, err := Task{Done: true}, error(nil)
	if question.Cancel {
		err = a.cancel(ctx, question.TaskID)
	} else {
		task, err = a.get(ctx, question.TaskID)
	}
	if err != nil {
		return remotetask.Answer{Trouble: a.explain(err)}
	}
	return remotetask.Answer{Heard: true, Done: task.Done, Content: []byte(clip(task.Content, room)), IsError: task.IsError}
}

// clip keeps text within a number of bytes, and says if it has to cut.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	note := fmt.Sprintf("\n[cut short: the whole has %d bytes]", len(text))
	return strings.ToValidUTF8(text[:limit-len(note)], "") + note
}
