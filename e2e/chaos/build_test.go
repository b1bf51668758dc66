//go:build chaos

package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

func build(t testing.TB, output string, args ...string) {
	t.Helper()
	command := exec.Command("go", append([]string{"build", "-trimpath", "-o", output}, args...)...)
	command.Dir, command.Env = harness.Root, append(os.Environ(), "GOWORK=off")
	if printed, err := command.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", args, err, printed)
	}
}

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
	unguarded, overlay, binary := filepath.Join(dir, "write.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "houston")
	for path, content := range map[string]string{
		unguarded: header.ReplaceAllString(string(guarded), `"Ignored-" + $0`),
		overlay:   harness.JSON(map[string]map[string]string{"Replace": {source: unguarded}}),
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	build(t, binary, "-overlay", overlay, "./cmd/houston")
	return binary
}
