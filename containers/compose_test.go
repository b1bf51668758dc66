//go:build containers

package containers

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

// project is the repository's compose file, under a name and a port of the test's.
type project struct {
	t       *testing.T
	command []string
	env     []string
}

func newProject(t *testing.T) *project {
	p := &project{t: t, command: []string{"docker", "compose"}}
	if _, err := run(nil, "docker", "compose", "version"); err != nil {
		p.command = []string{"docker-compose"}
	}
	// Nothing of the developer's .env or model keys reaches the containers.
	p.command = append(p.command, "--project-name", runID+"-compose", "--env-file", os.DevNull, "--file", "docker-compose.yml")
	p.env = []string{"HOUSTON_PORT=127.0.0.1:0", "HOUSTON_CONFIG=", "HOUSTON_IMAGE=" + houstonImage, "ANTHROPIC_API_KEY=", "OPENAI_API_KEY="}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.do("logs", "--tail", "30"))
		}
		p.down("--volumes", "--timeout", "1")
		// Compose's --rmi removes images all at once, and fails on the layers that they share.
		images := must(run(nil, "docker", "images", "--format", "{{.Repository}}", runID+"-compose*"))(t)
		must(run(nil, append([]string{"docker", "rmi"}, strings.Fields(images)...)...))(t)
	})
	return p
}

func (p *project) do(args ...string) string {
	p.t.Helper()
	return must(run(p.env, slices.Concat(p.command, args)...))(p.t)
}

// down removes every container. Now and then Docker 20.10 miscounts a network's members, and keeps the
// empty network until it restarts: https://github.com/moby/moby/issues/42119. The next "up" uses it again.
func (p *project) down(args ...string) {
	p.t.Helper()
	if _, err := run(p.env, slices.Concat(p.command, []string{"down"}, args)...); err != nil && !strings.Contains(err.Error(), "has active endpoints") {
		p.t.Fatal(err)
	}
	if left := p.do("ps", "--all", "--quiet"); left != "" {
		p.t.Fatalf("these containers are left:\n%s", left)
	}
}

func (p *project) running(service string) []string {
	p.t.Helper()
	return strings.Fields(p.do("ps", "--quiet", service))
}

// client uses the one port, and never tries twice.
func (p *project) client() *client.Client {
	p.t.Helper()
	file := filepath.Join(p.t.TempDir(), "credentials.json")
	p.do("cp", "init:/data/credentials.json", file)
	credentials := decode[operator](p.t, string(must(os.ReadFile(file))(p.t)))
	return &client.Client{URL: "http://" + p.do("port", "proxy", "8080"), Token: credentials.APIKey}
}

func TestComposeFile(t *testing.T) {
	p := newProject(t)
	p.do("up", "--wait")
	for service, want := range map[string]int{"nats-1": 1, "nats-2": 1, "nats-3": 1, "gateway": 2, "runner": 2, "webhooker": 1, "proxy": 1} {
		containers := p.running(service)
		if len(containers) != want {
			t.Fatalf("%d of %s run", len(containers), service)
		}
		const format = "{{.Config.User}} {{if .State.Health}}{{.State.Health.Status}}{{end}}"
		if got := must(run(nil, "docker", "inspect", "--format", format, containers[0]))(t); got != "65532:65532 healthy" {
			t.Errorf("%s has the user and health %q", service, got)
		}
	}
	if log := p.do("logs", "init"); !strings.Contains(log, "replicas 3") || !strings.Contains(log, "sync every write: nats-1, nats-2, nats-3") || strings.Contains(log, "Warning") {
		t.Errorf("init printed:\n%s", log)
	}
	c := p.client()
	echo := must(c.Agents(t.Context()))(t)[0].ID
	first := finish(t, c, start(t, c, echo, "through one port"))
	if first.Result != "through one port" {
		t.Fatalf("got %+v", first)
	}

	if output := p.do("run", "--rm", "-T", "cli", "mission", "start", "--agent", "Echo", "--watch", "Hello, Houston"); !strings.Contains(output, "Hello, Houston") {
		t.Errorf("the command line gave %q", output)
	}
	p.do("exec", "-T", "nats-1", "kill", "-HUP", "1")
	eventually(t, "NATS reloads its settings", func() bool { return strings.Contains(p.do("logs", "nats-1"), "Reloaded server configuration") })

	t.Log("with no runner a stream stays open, and its first frame must come all the same")
	p.do("stop", "runner")
	waiting := start(t, c, echo, "waiting")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for frame, err := range c.Events(ctx, echo, waiting.ID, 0) {
		if err != nil || frame.Type != api.FrameUser {
			t.Fatalf("got %+v, %v", frame, err)
		}
		break
	}

	t.Log("five runners")
	p.do("up", "--wait", "--scale", "runner=5")
	runners := p.running("runner")
	if got := finish(t, c, waiting); got.Result != "waiting" || len(runners) != 5 {
		t.Fatalf("%d runners gave %+v", len(runners), got)
	}
	for _, runner := range runners {
		eventually(t, "each runner is ready", func() bool {
			return strings.Contains(must(run(nil, "sh", "-c", `docker logs "$0" 2>&1`, runner))(t), "is ready")
		})
	}

	t.Log("a dead gateway costs no request")
	must(run(nil, "docker", "kill", p.running("gateway")[0]))(t)
	for range 5 {
		finish(t, c, start(t, c, echo, "one gateway"))
	}

	t.Log("down, restored onto new volumes and up again, with a team's runner image and configuration")
	p.do("run", "--rm", "-T", "init", "backup", "/data/houston.zip")
	p.do("cp", "init:/data/houston.zip", t.TempDir())
	secrets := []string{c.Token, p.do("exec", "-T", "nats-1", "cat", "/secrets/nats/client-password"), p.do("exec", "-T", "nats-1", "cat", "/secrets/nats/route-password")}
	if log := p.do("logs"); slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(log, secret) }) {
		t.Error("a secret is in the logs")
	}
	p.down()
	volume := runID + "-compose_nats-"
	must(run(nil, "docker", "volume", "rm", volume+"1", volume+"2", volume+"3"))(t)
	p.do("run", "--rm", "-T", "init", "restore", "/data/houston.zip")
	p.command = append(p.command, "--file", "deploy/runner/compose.yml")
	p.env = append(p.env, "HOUSTON_CONFIG=./deploy/runner/houston.yaml")
	p.do("build", "runner")
	p.do("up", "--wait")
	again := p.client()
	if got := must(again.Get(t.Context(), echo, first.ID))(t); got.Result != first.Result || again.Token != c.Token {
		t.Errorf("got %+v; the key is the same: %t", got, again.Token == c.Token)
	}
	p.do("run", "--rm", "-T", "cli", "agent", "create", "--name", "Counter", "--program", "count-words")
	if output := p.do("run", "--rm", "-T", "cli", "mission", "start", "--agent", "Counter", "--watch", "one two three"); !strings.Contains(output, "3 words") {
		t.Errorf("the team's program gave %q", output)
	}
}
