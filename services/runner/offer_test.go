package runner

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/runtimes"
)

func TestOfferLapsesOnlyOnceNoRunnerAnswersForIt(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	offering := func(name string) (drain func()) {
		return launchWith(t, Options{NATS: cluster.Connect(), Runtimes: map[string]runtimes.Runtime{name: work(nil)}, lease: 20 * time.Millisecond})
	}
	await := func(name string, offered bool) (record []byte) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for pace.Pause(ctx, 5*time.Millisecond) {
			if last, err := log.Control.Last(ctx, "houston.control.offer"); err == nil && bytes.Contains(last.Data, []byte(name)) == offered {
				return last.Data
			}
		}
		t.Fatalf("%s: offered is not %v", name, offered)
		return nil
	}
	offering("staying")
	await("staying", true)
	// This one has another origin, so only time takes its offer away.
	leave := launchWith(t, Options{NATS: cluster.Connect(), ConfigFile: saveConfig(t, "programs: {leaving: {command: [cat]}}")})
	await("leaving", true)
	leave()
	if record := await("leaving", false); !bytes.Contains(record, []byte("staying")) {
		t.Errorf("the record is %s", record)
	}
}

func saveConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "houston.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
