package program

import (
	"fmt"
	"io"
	"strings"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/runtimes"
)

// output takes a program's standard output, and gives the result once the program has succeeded.
type output interface {
	io.Writer
	finish() (result string, err error)
}

func newOutput(format string, turn runtimes.Turn) output {
	if format == config.OutputJSONL {
		return &reports{turn: turn, running: map[string]string{}}
	}
	return &answer{turn: turn}
}

var errTooMuchOutput = fmt.Errorf("was stopped because its output passed the limit of %d MiB", runtimes.MaxOutput>>20)

// answer streams a program's standard output, and keeps it for the result.
type answer struct {
	turn runtimes.Turn
	text strings.Builder
}

func (a *answer) Write(piece []byte) (int, error) {
	start := a.text.Len()
	if start+len(piece) > runtimes.MaxOutput {
		return 0, errTooMuchOutput
	}
	a.text.Write(piece)
	if err := a.turn.Text(a.text.String()[start:]); err != nil {
		return 0, fmt.Errorf("was stopped: %w", err)
	}
	return len(piece), nil
}

func (a *answer) finish() (string, error) { return a.text.String(), nil }

// tailSize holds the end of a stack trace.
const tailSize = 4 << 10

// tail keeps the end of a program's standard error.
type tail struct {
	end []byte
	cut bool
}

func (t *tail) Write(piece []byte) (int, error) {
	t.end = append(t.end, piece...)
	if extra := len(t.end) - tailSize; extra > 0 {
		t.end, t.cut = t.end[:copy(t.end, t.end[extra:])], true
	}
	return len(piece), nil
}

// explain adds the program's last words, if it had any, to err.
func (t *tail) explain(err error) error {
	words := strings.TrimSpace(strings.ToValidUTF8(string(t.end), "\uFFFD"))
	switch {
	case words == "":
		return err
	case t.cut:
		words = "…" + strings.TrimPrefix(words, "\uFFFD")
	}
	return fmt.Errorf("%w: %s", err, words)
}
