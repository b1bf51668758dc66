package runner

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/runtimes"
)

func TestLongTextIsStoredAsFramesThatFitALine(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	long := strings.Repeat("\x01<\u0085😀", 25_000)
	launch(t, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		return runtimes.Outcome{}, errors.Join(turn.Thinking(long), turn.Text("abandoned"+long), turn.Sync(long), turn.Sync(long), turn.Text("."))
	})
	m := begin(t, log, "test")
	m.ending()
	var thinking, text string
	for _, record := range m.records {
		frame, _ := view.Frame(m.agent.ID, record.Event)
		if line, err := jsonline.Marshal(frame); err != nil || len(line) > jsonline.MaxLine {
			t.Errorf("a %s frame has %d bytes (%v)", frame.Type, len(line), err)
		}
		if record.Event.GetSync() != "" {
			text = record.Event.GetSync()
		}
		thinking, text = thinking+record.Event.GetThinking(), text+record.Event.GetText()
	}
	if thinking != long || text != long+"." || strings.Count(m.types(), "sync") != 1 {
		t.Errorf("got %d bytes of thinking and %d of text, from %s", len(thinking), len(text), m.types())
	}
}

// BenchmarkFastWriter measures how fast a turn that never pauses has its text stored.
func BenchmarkFastWriter(b *testing.B) {
	for name, character := range map[string]string{"plain": "a", "escaped": "\x01"} {
		b.Run(name, func(b *testing.B) {
			cluster, text := natstest.Start(b, 1), strings.Repeat(character, 4<<20)
			log := cluster.Log()
			launch(b, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
				return runtimes.Outcome{}, turn.Text(text)
			})
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				begin(b, log, "test").ending()
			}
		})
	}
}
