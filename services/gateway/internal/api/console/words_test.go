package console

import (
	"errors"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/stream"
)

func TestRefusalsAreInAPersonsWords(t *testing.T) {
	for want, err := range map[string]error{
		"Type a message first.":                                                                   refusal.ErrMissingInput,
		"Fill in the name.":                                                                       refusal.Invalid("missing 'name'"),
		"Shorten the job title to 200 characters.":                                                refusal.Invalid("'role' is over 200 characters"),
		"For the number of missions, give 1 to 1000.":                                             refusal.Invalid("invalid 'last' (want 1 to 1000)"),
		"Check the output schema: $1 is not JSON.":                                                refusal.Invalid("invalid 'outputSchema': $1 is not JSON"),
		`Check "'x'" among the tools that need approval: it is no tool.`:                          refusal.Invalid(`invalid "'x'" in 'approvals': it is no tool`),
		"The mission was deleted, or you may not see it.":                                         refusal.ErrMissionNotFound,
		"The agent is paused. Send this again once it has been resumed.":                          refusal.ErrAgentPaused,
		"The mission is running: cancel it first.":                                                refusal.ErrMissionRunning,
		"The server cannot tell whether this went through. Try again: it will not be done twice.": stream.ErrOutcomeUnknown,

		"The organization has used its limit of 1,000 messages. Whoever runs this server can raise it.":                refusal.MessageLimit(1000, time.Now(), time.Now()),
		"The server cannot reach its storage just now, and has changed nothing. Try again in a moment.":                stream.ErrUnavailable,
		"Something went wrong on the server. Try again, and if it lasts, tell whoever runs it: its log has the cause.": errors.New("a secret"),
	} {
		if got := wordsFor(refusal.Of(err)); got != want {
			t.Errorf("%v:\n got %s\nwant %s", err, got, want)
		}
	}
}
