//go:build containers

package containers

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait, so that a hang fails one test.
const patience = 2 * time.Minute

// The images that the tests build from the repository's Dockerfiles.
var (
	runID        = "houston-test-" + strings.ToLower(rand.Text()[:8])
	houstonImage = runID + "-houston"
	natsImage    = runID + "-nats"
	runnerImage  = runID + "-runner"
)

var root, _ = filepath.Abs("..")

func TestMain(m *testing.M) {
	if _, err := run(nil, "docker", "info"); err != nil {
		if os.Getenv("CI") == "true" {
			fmt.Println("CI=true, but no Docker engine answers:", err)
			os.Exit(1)
		}
		fmt.Println("SKIPPED: no Docker engine answers, so no container was tested.")
		return
	}
	for _, build := range [][]string{
		{houstonImage, "--build-arg", "GO_IMAGE", "."},
		{natsImage, "--build-arg", "NATS_IMAGE", "deploy/nats"},
		{runnerImage, "--build-arg", "RUNNER_BASE_IMAGE", "--build-arg", "HOUSTON_IMAGE=" + houstonImage, "deploy/runner"},
	} {
		if _, err := run(nil, append([]string{"docker", "build", "--tag"}, build...)...); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
	m.Run()
	if _, err := run(nil, "docker", "rmi", runnerImage, natsImage, houstonImage); err != nil {
		fmt.Println(err)
	}
}

// run runs a command in the repository's folder, and returns what it printed.
func run(env []string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Env, command.Stderr = root, append(os.Environ(), env...), &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", args, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

// must(f())(t) is f's value, or ends the test.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
