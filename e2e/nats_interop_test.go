//go:build interop

package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// natsRecipes are the shell blocks of docs/operating/nats.md, by their headings.
func natsRecipes(t *testing.T) map[string]string {
	page, recipes := string(readFile(t, harness.Root, "docs", "operating", "nats.md")), map[string]string{}
	for _, match := range regexp.MustCompile("(?s)\n### ([^\n]+)\n.*?```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
		recipes[match[1]] = match[2]
	}
	if blocks := strings.Count(page, "```sh\n"); blocks != len(recipes) {
		t.Fatalf("the page has %d shell blocks, and %d have a heading of their own", blocks, len(recipes))
	}
	return recipes
}

func TestInteropNATSRecipes(t *testing.T) {
	t.Parallel()
	tools := cmp.Or(os.Getenv("HOUSTON_TEST_TOOLS"), filepath.Join(harness.Root, "bin", "tools"))
	if _, err := os.Stat(filepath.Join(tools, "nats")); err != nil {
		t.Fatalf("`make test-interop` builds the nats CLI: %v", err)
	}
	server, home := harness.Serve(t, webhookAllow+basicPrograms, "HOUSTON_MAX_TURNS=1"), t.TempDir()
	if err := os.Symlink(server.Dir, filepath.Join(home, ".houston")); err != nil {
		t.Fatal(err)
	}
	// The context must follow a restart, which changes the port and the password.
	server.Restart()
	agent := server.CreateAgent("shout", "--program", "shout")
	mission := server.Finish(newHookCounter(t).start(server.Client, agent, "read me"))
	awaitWebhook(server.Client, mission)

	recipes := natsRecipes(t)
	take := func(name string) string {
		t.Helper()
		recipe, found := recipes[name]
		if !found {
			t.Fatalf("the page has no recipe %q", name)
		}
		delete(recipes, name)
		return recipe
	}
	connect := take("Connect")
	start := func(script string) *harness.Process {
		env := []string{"PATH=" + tools + ":" + os.Getenv("PATH"), "HOME=" + home, "AGENT=" + agent, "MISSION=" + mission.ID}
		return harness.StartProgram(t, "bash", env, "-euo", "pipefail", "-c", connect+script)
	}
	run := func(script string) string {
		t.Helper()
		shell := start(script)
		if code := shell.Wait(); code != 0 {
			t.Fatalf("%s exited with %d", script, code)
		}
		return shell.Output()
	}

	watcher := start("exec " + take("Watch an agent"))
	watcher.Await("Subscribing")
	harness.Eventually(t, "the watcher shows a mission", func() bool {
		server.Finish(server.Start(server.Echo(), "another agent's"))
		server.Finish(server.Start(agent, "watch me"))
		return strings.Contains(watcher.Output(), "WATCH ME")
	})
	if strings.Contains(watcher.Output(), "another agent's") {
		t.Error("the watcher shows another agent")
	}

	read := run(take("Read one mission"))
	var ids []int
	for line := range strings.Lines(read) {
		var event struct{ Seq int }
		if json.Unmarshal([]byte(line), &event) == nil {
			ids = append(ids, event.Seq)
		}
	}
	frames := server.Events(mission, 0).Rest()
	if len(ids) != frames[len(frames)-1].Seq || !slices.IsSorted(ids) || !strings.Contains(read, `"result":"READ ME"`) {
		t.Errorf("the mission's stream is %s, and the recipe gave\n%s", harness.JSON(frames), read)
	}

	// The runner has room for one turn, so two wait behind it.
	server.Events(server.Start(server.CreateAgent("hang", "--program", "hang"), "x"), 0).Until(api.FrameText)
	server.Start(agent, "waits")
	server.Start(server.Echo(), "waits")
	backlog, allTaken := take("See the backlog"), regexp.MustCompile(`(?s)Ack Pending │ Redelivered │ Unprocessed.* runners [^\n]*s +│ 3 +│ 0 +│ 0 `)
	harness.Eventually(t, "the runner has seen all three turns", func() bool { return allTaken.MatchString(run(backlog)) })

	status := operate[statusReport](t, nil, "status", "--data", server.Dir)
	var states []string
	for _, turn := range status.Turns {
		states = append(states, turn.State)
	}
	if !slices.Equal(states, []string{"running", "waiting", "waiting"}) {
		t.Fatalf("want one turn under way and two waiting, got %+v", status.Turns)
	}
	host, _ := os.Hostname()
	if runners := run(take("List the runners")); !strings.HasPrefix(runners, status.Turns[0].Runner+"\t"+host+"\t") || strings.Count(runners, "\n") != 1 {
		t.Errorf("the claim is %+v, and the runners are %q", status.Turns[0], runners)
	}

	stored, page := run(take("See what is stored")), string(readFile(t, harness.Root, "docs", "operating", "nats.md"))
	for _, stream := range status.Streams {
		if !strings.Contains(stored, stream.Name) {
			t.Errorf("%s is not in\n%s", stream.Name, stored)
		}
		for subject := range strings.Lines(run("nats stream subjects " + stream.Name + " --json | jq -r 'keys[]'")) {
			if subject = strings.TrimSpace(subject); !pageMapsSubject(page, subject) {
				t.Errorf("the page does not map %s of %s", subject, stream.Name)
			}
		}
	}
	for _, queue := range status.Queues {
		if !strings.Contains(page, "| `"+queue.Name+"` |") {
			t.Errorf("the page does not list the queue %s", queue.Name)
		}
	}
	for name := range recipes {
		t.Errorf("no test runs the recipe %q", name)
	}
}

func pageMapsSubject(page, subject string) bool {
	return slices.ContainsFunc(regexp.MustCompile("`(houston\\.[^`]+)`").FindAllStringSubmatch(page, -1), func(match []string) bool {
		pattern := regexp.MustCompile(`<\w+>`).ReplaceAllLiteralString(regexp.QuoteMeta(match[1]), `[^.]+`)
		return regexp.MustCompile("^" + pattern + "$").MatchString(subject)
	})
}
