package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Format1 is the commit of the first release.
const Format1 = "4953624"

// Release builds the binary of an earlier commit. Outside CI, a clone that lacks it skips the test.
func Release(t testing.TB, commit string) string {
	t.Helper()
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	if output, err := exec.Command("git", "-C", Root, "archive", "-o", archive, commit).CombinedOutput(); err != nil {
		if os.Getenv("CI") == "" {
			t.Skipf("no git history: %s", output)
		}
		t.Fatalf("git archive: %v: %s", err, output)
	}
	if output, err := exec.Command("tar", "-C", source, "-xf", archive).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v: %s", err, output)
	}
	binary, err := buildAs(source, houston, "houston-"+commit)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}
