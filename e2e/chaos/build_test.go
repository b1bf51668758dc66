//go:build chaos

package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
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
	source := filepath.Join(harness.Root, file)
	original, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	matcher := regexp.MustCompile(pattern)
	if !matcher.Match(original) {
		t.Fatalf("%s no longer has %s: name the file that does", source, pattern)
	}
	return harness.Variant(t, name, overlay(t, map[string]string{file: matcher.ReplaceAllString(string(original), replacement)})...)
}

const importSkew = `package main; import _ "github.com/houston/houston/internal/testkit/skew"`

// buildSkewable builds a houston and a nats-server that differ from the usual ones only in that their clocks can be moved.
func buildSkewable(t *testing.T) (houston, nats string) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/nats-io/nats-server/v2").Output()
	if err != nil {
		t.Fatal(err)
	}
	// No overlay may reach into the module cache, so the server's main file is built as one of this repository's.
	main, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "main.go"))
	if err != nil {
		t.Fatal(err)
	}
	flags := overlay(t, map[string]string{"cmd/houston/skew.go": importSkew, "cmd/nats-server/skew.go": importSkew, "cmd/nats-server/main.go": string(main)})
	return harness.Variant(t, "skewable", flags...), harness.Program(t, "./cmd/nats-server", "nats-server-skewable", flags...)
}

// overlay gives the flags with which a build sees other contents for some of the repository's files.
func overlay(t *testing.T, contents map[string]string) []string {
	replaced := map[string]string{}
	for file, content := range contents {
		replaced[filepath.Join(harness.Root, file)] = harness.WriteConfig(t, content)
	}
	return []string{"-overlay", harness.WriteConfig(t, harness.JSON(map[string]map[string]string{"Replace": replaced}))}
}
