//go:build interop

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

func TestInteropPromtoolAcceptsTheRulesAndAScrape(t *testing.T) {
	t.Parallel()
	promtool, err := exec.LookPath(cmp.Or(os.Getenv("HOUSTON_TEST_PROMTOOL"), "promtool"))
	if err != nil {
		t.Fatalf("put Prometheus's promtool on PATH, or its path in HOUSTON_TEST_PROMTOOL: %v", err)
	}
	run := func(input string, args ...string) {
		command := exec.CommandContext(t.Context(), promtool, args...)
		command.Stdin = strings.NewReader(input)
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, output)
		}
	}
	run("", "check", "rules", filepath.Join(harness.Root, "deploy", "alerts.yml"))
	run("", "test", "rules", filepath.Join("testdata", "alerts_test.yml"))
	scrape := busyServer(t).get("/metrics")
	if !strings.Contains(scrape.Body, "houston_turns_total") {
		t.Fatalf("the scrape is %+v", scrape)
	}
	run(scrape.Body, "check", "metrics")
}
