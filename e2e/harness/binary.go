// Package harness builds the houston binary, runs it, and calls it as a client would.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// Binary is the path of the binary under test.
var Binary string

// Root is the repository's folder.
var Root string

// Main is a TestMain. It builds the binary, with the race detector if the tests have it.
func Main(m *testing.M) {
	if err := build(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func build() error {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/houston/houston").Output()
	if err != nil {
		return fmt.Errorf("find the repository: %w", err)
	}
	Root = strings.TrimSpace(string(module))
	// A fixed place lets go skip the link when nothing has changed.
	name, flags := "houston", []string{"build", "-trimpath"}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		name, flags = "houston-race", append(flags, "-race")
	}
	folder := "e2e"
	if os.Getenv("HOUSTON_TEST_GROUPED") != "" {
		folder = "e2e-grouped" // Its flags differ, and it may run beside the plain build.
	}
	Binary = filepath.Join(Root, "bin", folder, name)
	command := exec.Command("go", append(flags, "-o", Binary, "./cmd/houston")...)
	command.Dir, command.Env = Root, append(os.Environ(), "GOWORK=off")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("build houston: %w\n%s", err, output)
	}
	return nil
}
