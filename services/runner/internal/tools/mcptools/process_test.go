package mcptools_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/services/runner/internal/supervise"
)

const serveStdio = "serve-stdio"

var fence = supervise.NewFence()

// TestMain makes the test's binary an MCP server too.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == serveScripted {
		playOnStdio()
		return
	}
	if len(os.Args) < 2 || os.Args[1] != serveStdio {
		os.Exit(m.Run())
	}
	answer := func(name string, run func() string) mockmcp.Tool {
		return mockmcp.Tool{Name: name, Run: func(context.Context, mockmcp.Call) (string, error) { return run(), nil }}
	}
	_ = mockmcp.ServeStdio(context.Background(),
		answer("pid", func() string { return strconv.Itoa(os.Getpid()) }),
		answer("env", func() string { return strings.Join(slices.Sorted(slices.Values(os.Environ())), " ") }),
		answer("crash", func() string { panic("lost " + os.Getenv("OTHER")) }),
		answer("hang", func() string {
			_, _ = net.Dial("tcp", os.Args[2])
			select {}
		}),
	)
}

func command(args ...string) config.MCPServer {
	return config.MCPServer{Command: append([]string{os.Args[0], serveStdio}, args...), Env: []string{"OTHER", "DEBUG", "UNSET"}}
}

func wantGone(t *testing.T, pid string) {
	t.Helper()
	number, _ := strconv.Atoi(pid)
	if err := syscall.Kill(number, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("process %s is still there: %v", pid, err)
	}
}

func TestProcessGetsOnlyTheNamedVariables(t *testing.T) {
	t.Parallel()
	if got := connect(t, command()).text(t, "env"); got != "DEBUG=1 OTHER=[$OTHER]" {
		t.Errorf("its environment is %s", got)
	}
}

func TestEachTurnHasItsOwnProcessUntilThePoolCloses(t *testing.T) {
	t.Parallel()
	pool := newPool(t, command())
	one, _ := open(t, pool, "one")
	two, _ := open(t, pool, "two")
	first, second := one.text(t, "pid"), two.text(t, "pid")
	if first == second || first != one.text(t, "pid") {
		t.Errorf("the processes are %s and %s", first, second)
	}
	pool.Close()
	wantGone(t, first)
	wantGone(t, second)
}

func TestCrashLeavesTheOutcomeUnknownAndTheNextCallWorks(t *testing.T) {
	t.Parallel()
	box := connect(t, command())
	before := box.text(t, "pid")
	if _, err := box.run(t.Context(), "crash"); !strings.Contains(fmt.Sprint(err), "exited with status 2") || strings.Contains(err.Error(), "s3cr3t") {
		t.Errorf("got %v", err)
	}
	if box.text(t, "pid") == before {
		t.Error("the process was not started again")
	}
}

func TestCancelKillsTheProcessBeforeTheCallReturns(t *testing.T) {
	t.Parallel()
	began, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer began.Close()
	box := connect(t, command(began.Addr().String()))
	pid := box.text(t, "pid")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		if connection, err := began.Accept(); err == nil {
			connection.Close()
		}
	}()
	if result, err := box.run(ctx, "hang"); err == nil {
		t.Errorf("got %+v", result)
	}
	wantGone(t, pid)
	box.text(t, "pid")
}
