//go:build chaos

package chaos

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

// buildUnguarded builds a houston whose appends carry their guard in headers that NATS ignores.
func buildUnguarded(t *testing.T) string {
	dir, source := t.TempDir(), filepath.Join(harness.Root, "internal", "store", "stream", "write.go")
	guarded, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	header := regexp.MustCompile(`jetstream\.ExpectedLastSubjSeq\w*Header`)
	if !header.Match(guarded) {
		t.Fatalf("%s no longer sets the guard: name the file that does", source)
	}
	unguarded, overlay := filepath.Join(dir, "write.go"), filepath.Join(dir, "overlay.json")
	for path, content := range map[string]string{
		unguarded: header.ReplaceAllString(string(guarded), `"Ignored-" + $0`),
		overlay:   harness.JSON(map[string]map[string]string{"Replace": {source: unguarded}}),
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return harness.Variant(t, "unguarded", "-overlay", overlay)
}
