package runtimes

import (
	"encoding/json"
	"fmt"

	"github.com/houston/houston/internal/domain/schema"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Output is the mission's output if the turn of that command ends so, or the error that then fails
// it. The runner calls it when Run returns, and a runtime may call it first, to try again.
// There is no output without an [events.OutputSchema], nor with something pending or a wait.
func (o Outcome) Output(command *eventsv1.Started) (json.RawMessage, error) {
	text := events.OutputSchema(command)
	if text == "" || len(o.Pending) > 0 || o.Wait != nil {
		return nil, nil
	}
	rules, err := schema.Compile([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the output schema cannot be used: %w", err)
	}
	output, err := rules.Parse(o.Result)
	if err != nil {
		return nil, fmt.Errorf("the result does not fit the output schema: %w", err)
	}
	return output, nil
}
