package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/natstest"
)

const confinedPrograms = `
programs:
  confined: {command: [sh]}
  trusted: {command: [sh], trusted: true}
`

// wantOutOfReach has a confined and a trusted program try each command. Only the second may succeed.
func wantOutOfReach(t *testing.T, client *harness.Client, probes ...string) {
	t.Helper()
	var script strings.Builder
	for _, probe := range probes {
		fmt.Fprintf(&script, "(%s) >/dev/null && echo %q\n", probe, probe)
	}
	for program, want := range map[string]string{"confined": "end\n", "trusted": strings.Join(probes, "\n") + "\nend\n"} {
		agent := client.CreateAgent(program, "--program", program)
		if got := client.Finish(client.Start(agent, script.String()+"echo end")); got.Result != want {
			t.Errorf("the %s program got %q, want %q: %+v", program, got.Result, want, got)
		}
	}
}

func TestProgramsCannotReachWhatServeKeeps(t *testing.T) {
	t.Parallel()
	key, more := harness.WriteConfig(t, natstest.SecretKey), harness.WriteConfig(t, "more")
	server := harness.Serve(t, confinedPrograms, "HOUSTON_SECRET_KEY_FILE="+key, "HOUSTON_HIDE="+more)
	wantOutOfReach(t, server.Client,
		"cat "+filepath.Join(server.Dir, "credentials.json"), "cat "+filepath.Join(server.Dir, "nats-context.json"),
		"cat "+server.Args[len(server.Args)-1], "cat "+key, "cat "+more, fmt.Sprintf("cat /proc/%d/environ", server.PID()))
}

func TestARunnersCommandLineShowsNoPassword(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, confinedPrograms)
	for _, flag := range []string{"--nats=", "--nats "} {
		runner := deployment.Runner(strings.Fields(flag + deployment.NATS.URLs())...)
		line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", runner.PID()))
		if err != nil || strings.Contains(string(line), ":test@") || !strings.Contains(string(line), "*@") {
			t.Errorf("got %q, %v", line, err)
		}
	}
}

func TestARunnerThatCannotConfineRefusesAllButTrustedCommands(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{`program "p"`: "programs: {p: {command: [cat]%s}}", `MCP server "s"`: "mcpServers: {s: {command: [cat]%s}}"} {
		serve := func(more string) *harness.Process {
			return startWithoutConfinement(t, "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--config", harness.WriteConfig(t, fmt.Sprintf(config, more)))
		}
		refused := serve("")
		if code := refused.Wait(); code != 1 || !strings.Contains(refused.Output(), name+" cannot be confined") || !strings.Contains(refused.Output(), "trusted: true") {
			t.Errorf("got %d: %s", code, refused.Output())
		}
		serve(", trusted: true").Await("is ready")
	}
}

// startWithoutConfinement runs houston as on a kernel that lacks Landlock and forbids mounts.
func startWithoutConfinement(t *testing.T, args ...string) *harness.Process {
	t.Helper()
	started := make(chan *harness.Process)
	go func() {
		defer close(started)
		runtime.LockOSThread() // The filter is this thread's alone, and ends with it.
		const load, equal, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
		filter := []unix.SockFilter{
			{Code: load}, {Code: equal, K: unix.SYS_MOUNT, Jt: 1}, {Code: equal, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
			{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}, {Code: answer, K: unix.SECCOMP_RET_ALLOW},
		}
		program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
			return
		}
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program))); errno == 0 {
			started <- harness.Start(t, nil, args...)
		}
	}()
	process := <-started
	if process == nil {
		t.Fatal("could not start houston under a filter")
	}
	return process
}
