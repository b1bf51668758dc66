package tool

import (
	"context"
	"strings"
)

type askArgs struct {
	Question string `json:"question"`
}

// Ask puts a question to a person. Its result is the question, on which the loop ends the turn.
var Ask = Typed(Tool{
	Name:        "ask_user",
	Description: "Ask the user a question and stop, if you cannot go on without the answer.",
	ReadOnly:    true,
}, func(_ context.Context, _ Call, args askArgs) (Result, error) {
	if strings.TrimSpace(args.Question) == "" {
		return Errorf("The question is empty."), nil
	}
	return Result{Content: args.Question}, nil
})
