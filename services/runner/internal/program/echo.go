package program

import (
	"context"

	"github.com/houston/houston/pkg/runtimes"
)

type echo struct{}

// Echo returns a runtime that answers with its input. It starts no process and has no
// side effect, so it runs again after a crash.
func Echo() runtimes.Runtime { return echo{} }

func (echo) Run(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	input := turn.Info().Command.GetInput()
	if err := turn.Sync(""); err != nil {
		return runtimes.Outcome{}, err
	}
	if err := turn.Text(input); err != nil {
		return runtimes.Outcome{}, err
	}
	return runtimes.Outcome{Result: input}, nil
}
