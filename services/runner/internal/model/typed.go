package model

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/houston/houston/internal/domain/schema"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// maxCorrections is how often in a turn an answer that does not fit goes back to the model.
const maxCorrections = 2

// The schema is told in the user's message, so that missions with different ones share the cached instructions.
const (
	briefSchema     = "[Your final answer must be only JSON that fits this JSON Schema, with no other text.]\n"
	briefSameSchema = "[Your final answer must again be only JSON that fits the JSON Schema above.]"
	briefNoSchema   = "[The JSON Schema above does not hold for this answer.]"
)

// holdToSchema takes up the turn's output schema, which a plan need not fit.
func (l *loop) holdToSchema() (err error) {
	text := events.OutputSchema(l.turn.Info().Command)
	if text == "" || l.transcript.mode.planning {
		return nil
	}
	l.request.OutputSchema = json.RawMessage(text)
	if l.schema, err = schema.Compile(l.request.OutputSchema); err != nil {
		return fmt.Errorf("the output schema is not valid: %w", err)
	}
	return nil
}

func outputBrief(schema json.RawMessage) string {
	if schema == nil {
		return ""
	}
	return briefSchema + string(schema)
}

// outputNews is what the model must be told of the answer's form, beyond what it has read.
func (t *transcript) outputNews(brief string) string {
	switch {
	case brief == "" && t.toldOutput != "":
		return briefNoSchema
	case brief != "" && brief == t.toldOutput && t.unsent.briefing.GetOutput() != brief:
		return briefSameSchema
	}
	return brief
}

func (t *transcript) hearOutput(news string) {
	if news == briefNoSchema {
		t.toldOutput = ""
	} else if news != briefSameSchema {
		t.toldOutput = news
	}
}

// misfit says why a reply that would end the turn cannot, or is "".
func (l *loop) misfit(reply *eventsv1.Reply) string {
	if l.schema != nil && len(reply.GetToolCalls()) == 0 {
		if _, err := l.schema.Parse(reply.GetText()); err != nil {
			return strings.ToValidUTF8(err.Error(), "\uFFFD")
		}
	}
	return ""
}

// correction follows an answer that does not fit. Later thinking is signed over it: changing a word breaks stored conversations.
func correction(misfit string) string {
	return "[Your answer was not accepted: " + misfit + "]\n[Give the whole answer again, as only JSON that fits the JSON Schema.]"
}

// checkMisfits takes back the text of an answer that did not fit, and fails the turn after too many.
func (l *loop) checkMisfits() error {
	count := len(l.tally.misfits)
	if count == 0 {
		return nil
	}
	if err := l.turn.Sync(l.tally.text.String()); err != nil || count <= maxCorrections {
		return err
	}
	return fmt.Errorf("the model's answer did not fit the output schema in %d tries: %s", count, l.tally.misfits[count-1])
}
