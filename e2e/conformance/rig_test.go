//go:build conformance

package conformance

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// pastLease is how long a case must last to show that a lease was kept.
const pastLease = 7 * time.Second

// rig is one case's pool, with an agent that runs on it.
type rig struct {
	*testing.T
	*harness.Client
	program, dir, pool, agent string
	token                     struct{ ID, Token string }
	// prefix keeps apart the notes and gates of the scenes that share workers.
	prefix string
	// intermission returns once all scenes have come to it, and their workers have been changed.
	intermission func()
}

func newRig(t *testing.T, program string, operator *harness.Client) *rig {
	client := *operator
	client.T = t
	r := &rig{T: t, Client: &client, program: program, dir: t.TempDir(), pool: strings.ToLower(rand.Text())}
	r.token = harness.Command[struct{ ID, Token string }](r.Client, "worker", "token", "--pool", r.pool)
	r.agent = r.newAgent()
	return r
}

func (r *rig) newAgent(flags ...string) string {
	return r.CreateAgent(rand.Text(), append(flags, "--worker", r.pool, "--concurrency", "32")...)
}

// worker starts one. The variables that are given replace the usual ones.
func (r *rig) worker(name string, env ...string) *harness.Process {
	return harness.StartProgram(r.T, r.program, append([]string{
		"HOUSTON_URL=" + r.URL, "HOUSTON_WORKER_TOKEN=" + r.token.Token, "CONFORMANCE_POOL=" + r.pool, "CONFORMANCE_NAME=" + name,
		"CONFORMANCE_DIR=" + r.dir, "CONFORMANCE_VERSION=old", "CONFORMANCE_CAPACITY=32", "CONFORMANCE_DRAIN=60",
	}, env...))
}

// oneAtATime gives a worker no room for a second turn, so one that it finishes shows that it has let go of the last.
const oneAtATime = "CONFORMANCE_CAPACITY=1"

// play runs scenes side by side on the same workers, since starting one costs more than most scenes do.
func (r *rig) play(intermission func(), scenes map[string]func(*rig)) {
	var arrived, ended sync.WaitGroup
	over := make(chan struct{})
	arrived.Add(len(scenes))
	for name, scene := range scenes {
		arrive := sync.OnceFunc(arrived.Done)
		ended.Go(func() {
			defer arrive()
			r.Run(name, func(t *testing.T) {
				own, client := *r, *r.Client
				own.T, client.T, own.Client, own.prefix = t, t, &client, name+"-"
				own.intermission = func() { arrive(); <-over }
				scene(&own)
			})
		})
	}
	defer ended.Wait()
	defer close(over)
	arrived.Wait()
	intermission()
}

func script(ops ...op) string { return harness.JSON(ops) }

func (r *rig) start(ops ...op) api.Mission {
	r.Helper()
	return r.Start(r.agent, script(ops...))
}

func (r *rig) post(path string, body any) api.Mission {
	r.Helper()
	return harness.Decode[api.Mission](r.Do(http.MethodPost, path, harness.JSON(body)), http.StatusAccepted)
}

func (r *rig) say(mission api.Mission, message api.MessageRequest) {
	r.Helper()
	r.post(harness.Path(mission)+"/messages", message)
}

func (r *rig) send(mission api.Mission, signal string, payload any) {
	r.Helper()
	r.post(harness.Path(mission)+"/signals/"+signal, payload)
}

// suspended waits until a mission waits for something of a kind.
func (r *rig) suspended(mission api.Mission, kind string) api.Mission {
	r.Helper()
	harness.Eventually(r.T, "the mission waits for a "+kind, func() bool {
		if mission = r.Get(mission); !mission.Status.Active() {
			r.Fatalf("the mission ended, and did not wait: %.1000s", harness.JSON(mission))
		}
		return mission.Waiting != nil && mission.Waiting.Kind == kind
	})
	return mission
}

// asked waits until a mission waits for a person, and gives what for.
func (r *rig) asked(mission api.Mission, count int) []api.Interaction {
	r.Helper()
	if mission = r.Finish(mission); mission.PendingInteraction == nil || len(mission.PendingInteraction.Steps) != count {
		r.Fatalf("want %d approvals or questions, got %.1000s", count, harness.JSON(mission))
	}
	return mission.PendingInteraction.Steps
}

func (r *rig) completed(mission api.Mission) api.Mission {
	r.Helper()
	if mission = r.Finish(mission); mission.Status != api.Completed || mission.PendingInteraction != nil {
		r.Fatalf("the mission did not complete: %.1000s", harness.JSON(mission))
	}
	return mission
}

// returns requires a mission to complete with this value, in any spelling of its JSON.
func (r *rig) returns(mission api.Mission, want any) api.Mission {
	r.Helper()
	mission = r.completed(mission)
	if _, isText := want.(string); isText {
		r.same("the result", mission.Result, want)
	} else {
		r.same("the result", decode[any](r, mission.Result), want)
	}
	return mission
}

// fails requires a mission to fail with an error that has all these parts.
func (r *rig) fails(mission api.Mission, parts ...string) {
	r.Helper()
	if mission = r.Finish(mission); mission.Status != api.Failed {
		r.Fatalf("the mission did not fail: %.1000s", harness.JSON(mission))
	}
	r.mentions(mission.Error, parts...)
}

// catches requires a mission to complete with an error of a class, which it has caught.
func (r *rig) catches(mission api.Mission, class string) {
	r.Helper()
	r.same("the class of the error", decode[caught](r, r.completed(mission).Result).Error, class)
}

func (r *rig) mentions(message string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(message, part) {
			r.Errorf("%.1000q does not mention %q", message, part)
		}
	}
}

func (r *rig) same(what string, got, want any) {
	r.Helper()
	if got, want := harness.JSON(decode[any](r, harness.JSON(got))), harness.JSON(decode[any](r, harness.JSON(want))); got != want {
		r.Errorf("%s is %.1000s, want %.1000s", what, got, want)
	}
}

func decode[T any](r *rig, encoded string) (value T) {
	r.Helper()
	if err := json.Unmarshal([]byte(encoded), &value); err != nil {
		r.Fatalf("%.1000q is no %T: %v", encoded, value, err)
	}
	return value
}

// frames gives the data of an ended mission's frames of one type.
func frames[T any](r *rig, mission api.Mission, kind api.FrameType) (found []T) {
	r.Helper()
	for _, frame := range r.Events(mission, 0).Rest() {
		if frame.Type == kind {
			found = append(found, decode[T](r, string(frame.Data)))
		}
	}
	return found
}

// shown is the text that a client shows for an ended mission's last turn.
func (r *rig) shown(mission api.Mission) string {
	return harness.Fold(r.T, r.Events(mission, 0).Rest())
}

func (r *rig) note(name string) op { return op{Op: "note", Name: r.prefix + name} }
func (r *rig) gate(name string) op { return op{Op: "gate", Name: r.prefix + name} }

// noted is a step that makes a note of its name, and then does more.
func (r *rig) noted(name string, do ...op) op {
	return step(name, slices.Insert(do, 0, r.note(name))...)
}

func (r *rig) open(gate string) {
	if err := os.WriteFile(filepath.Join(r.dir, r.prefix+gate), nil, 0o600); err != nil {
		r.Fatal(err)
	}
}

type note struct {
	Name, Worker, Key string
	Attempt           int
}

func (r *rig) allNotes() (notes []note) {
	written, _ := os.ReadFile(filepath.Join(r.dir, "notes")) // There may be none yet.
	for line := range bytes.Lines(written[:bytes.LastIndexByte(written, '\n')+1]) {
		notes = append(notes, decode[note](r, string(line)))
	}
	return notes
}

func (r *rig) notes(name string) []note {
	return slices.DeleteFunc(r.allNotes(), func(n note) bool { return n.Name != r.prefix+name })
}

func (r *rig) awaitNote(name string) {
	r.Helper()
	harness.Eventually(r.T, "the note "+name+" is made", func() bool { return len(r.notes(name)) > 0 })
}

// ranOn requires that exactly these workers made a note, in this order.
func (r *rig) ranOn(name string, workers ...string) {
	r.Helper()
	var got []string
	for _, made := range r.notes(name) {
		got = append(got, made.Worker)
	}
	if !slices.Equal(got, workers) {
		r.Errorf("%s ran on %q, want %q", name, got, workers)
	}
}
