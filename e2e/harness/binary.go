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

const houston = "./cmd/houston"

// Binary is the path of the binary under test.
var Binary string

// plainBinary never has the race detector, with which a process takes five times as long to start.
var plainBinary string

// Root is the repository's folder.
var Root string

// Main is a TestMain. It builds the binary, with the race detector if the tests have it or HOUSTON_TEST_RACE is 1.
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
	if plainBinary, err = buildAs(Root, houston, "houston"); err != nil {
		return err
	}
	Binary = plainBinary
	info, _ := debug.ReadBuildInfo()
	if os.Getenv("HOUSTON_TEST_RACE") == "1" || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		Binary, err = buildAs(Root, houston, "houston-race", "-race")
	}
	return err
}

// Variant builds the binary, without the race detector, with more flags for `go build`.
func Variant(t testing.TB, name string, flags ...string) string {
	t.Helper()
	return Program(t, houston, "houston-"+name, flags...)
}

// Program is [Variant] for any main package.
func Program(t testing.TB, main, name string, flags ...string) string {
	t.Helper()
	binary, err := buildAs(Root, main, name, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// buildAs builds a main package in the module at source, and returns the binary's path.
func buildAs(source, main, name string, flags ...string) (binary string, err error) {
	// A fixed place lets go skip the link when nothing has changed.
	folder := "e2e"
	if os.Getenv("HOUSTON_TEST_GROUPED") != "" {
		folder = "e2e-grouped" // Its flags differ, and it may run beside the usual build.
	}
	binary = filepath.Join(Root, "bin", folder, name)
	command := exec.Command("go", slices.Concat([]string{"build", "-trimpath", "-o", binary}, flags, []string{main})...)
	command.Dir, command.Env = source, append(os.Environ(), "GOWORK=off")
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, output)
	}
	return binary, nil
}
