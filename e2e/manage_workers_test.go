package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/gen/workerv1"
)

func TestAnAgentIsMovedToAndFromAPool(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "").Client
	apply := func(fields string) []string {
		return []string{"apply", "-f", harness.WriteConfig(t, "agents:\n  - {name: Refunds, "+fields+"}\n")}
	}
	prints(c, `worker: "refunds"`, apply("worker: Refunds")...)
	prints(c, "0 changed, 0 removed, 1 unchanged", apply("worker: REFUNDS")...)
	prints(c, `worker: "refunds" -> "other"`, apply("worker: other")...)
	complains(c, "give one of program, worker and model", apply("worker: a, model: default")...)
	complains(c, "invalid 'worker'", apply("worker: a.b")...)

	change := []string{"agent", "change", "--agent", "Refunds"}
	prints(c, "role Clerk worker other", append(change, "--role", "Clerk")...)
	prints(c, "Clerk program echo concurrency", append(change, "--program", "echo")...)
	complains(c, "--worker needs", append(change, "--worker", " ")...)
	prints(c, "Clerk worker refunds concurrency", append(change, "--worker", "refunds")...)
	prints(c, "Refunds Clerk worker refunds", "agent", "list")
}

func TestWorkersAreSeenAndTheirTokensOutlastARestore(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "", "HOUSTON_OPS_LISTEN=127.0.0.1:0")
	c, file := server.Client, filepath.Join(t.TempDir(), "backup.zip")
	w := newBareWorker(t, c)
	server.Kill()
	operate[struct{}](t, nil, "backup", "--data", server.Dir, file)
	if err := os.RemoveAll(filepath.Join(server.Dir, "nats")); err != nil {
		t.Fatal(err)
	}
	operate[struct{}](t, nil, "restore", "--data", server.Dir, file)
	server.Restart()

	mission := c.Start(w.agent, "go")
	advice := "houston worker token --pool " + w.pool
	watch := harness.Start(t, c.Variables(), "mission", "watch", mission.ID)
	watch.Await("(" + advice + ")")
	harness.Eventually(t, "the mission waits", func() bool { return c.Get(mission).Waiting != nil })
	prints(c, advice, "mission", "get", mission.ID)
	prints(c, "waiting for a worker of the pool "+w.pool, "mission", "list")

	w.beat().take().finish("done")
	if watch.Wait() != 0 || strings.Count(watch.Output(), advice) != 1 {
		t.Errorf("the watch printed %s", watch.Output())
	}
	prints(c, w.pool+" bare", "worker", "list")
	opsOf(t, server.Process).await("houston_workers_up", 1)

	tokens := harness.Command[struct{ Credentials []printed }](c, "worker", "token", "list").Credentials
	prints(c, "name CI pool "+w.pool, "worker", "token", "change", tokens[0].ID, "--name", "CI")
	prints(c, "Revoked", "worker", "token", "revoke", tokens[0].ID)
	if _, err := w.rpc.Heartbeat(t.Context(), connect.NewRequest(&workerv1.HeartbeatRequest{Pool: w.pool, WorkerId: "bare"})); connect.CodeOf(err) != connect.CodeUnauthenticated {
		t.Errorf("a revoked token got %v", err)
	}
}
