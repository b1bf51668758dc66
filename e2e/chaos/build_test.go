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
	return buildAltered(t, "unguarded", "internal/store/stream/write.go", `jetstream\.ExpectedLastSubjSeq\w*Header`, `"Ignored-" + $0`)
}

// buildUnsynced builds a houston whose own NATS acknowledges a write before it is on disk.
func buildUnsynced(t *testing.T) string {
	return buildAltered(t, "unsynced", "internal/store/embedded/embedded.go", `SyncAlways: +true`, "SyncAlways: false")
}

// buildAltered builds a houston in one of whose files a pattern is replaced.
func buildAltered(t *testing.T, name, file, pattern, replacement string) string {
	dir, source := t.TempDir(), filepath.Join(harness.Root, file)
	original, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	matcher := regexp.MustCompile(pattern)
	if !matcher.Match(original) {
		t.Fatalf("%s no longer has %s: name the file that does", source, pattern)
	}
	altered, overlay := filepath.Join(dir, "altered.go"), filepath.Join(dir, "overlay.json")
	for path, content := range map[string]string{
		altered: matcher.ReplaceAllString(string(original), replacement),
		overlay: harness.JSON(map[string]map[string]string{"Replace": {source: altered}}),
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return harness.Variant(t, name, "-overlay", overlay)
}
