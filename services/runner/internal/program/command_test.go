package program_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/program"
)

func instructed(instructions string) *runtimetest.Turn {
	return runtimetest.New(&eventsv1.Started{
		Input: "go", Mode: "plan",
		Mission:  &eventsv1.Mission{ConversationId: "c1"},
		Settings: &eventsv1.Settings{Instructions: instructions},
	})
}

func completed(result string) *eventsv1.Ended {
	return &eventsv1.Ended{Status: eventsv1.Status_STATUS_COMPLETED, Result: result}
}

func TestEnvironmentHoldsNothingElseOfTheRunners(t *testing.T) {
	t.Setenv("HOME", "/home/runner")
	t.Setenv("HOUSTON_SECRET_KEY", "secret")
	t.Setenv("HOUSTON_TURN", "the runner's own")
	t.Setenv("NAMED", "a b=c")
	spec := config.Program{Command: []string{"env"}, Env: []string{"NAMED", "HOUSTON_TEST_UNSET", "HOUSTON_TURN", "PATH"}}
	turn := instructed("Be brief.")

	got := strings.Split(strings.TrimSpace(answer(t, spec, turn)), "\n")
	got = slices.DeleteFunc(got, func(line string) bool { return strings.HasPrefix(line, "HOUSTON_HISTORY=/") })
	slices.Sort(got)
	want := []string{
		"HOME=/home/runner", "HOUSTON_ATTACHMENTS=[]", "HOUSTON_ATTEMPT=1", "HOUSTON_CONVERSATION_ID=c1", "HOUSTON_INSTRUCTIONS=Be brief.",
		"HOUSTON_METADATA={}", "HOUSTON_MISSION_ID=" + turn.About.MissionID, "HOUSTON_MODE=plan", "HOUSTON_TURN=1", "NAMED=a b=c", "PATH=" + os.Getenv("PATH"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestInstructionsThatAVariableCannotHold(t *testing.T) {
	t.Parallel()
	spec, longest := shell(`printf %s "$HOUSTON_INSTRUCTIONS"`), strings.Repeat("x", 127<<10)
	if got := answer(t, spec, instructed(longest)); got != longest {
		t.Errorf("got %d bytes, want %d", len(got), len(longest))
	}
	_ = wantFailure(t, spec, instructed(longest+"x"), "shorten them")
	_ = wantFailure(t, spec, instructed("a\x00b"), "NUL character")
}

func TestTheLargestMetadataAndTheSchemaAreInVariables(t *testing.T) {
	t.Parallel()
	metadata := map[string]string{}
	for i := range api.MaxMetadataKeys {
		metadata[fmt.Sprintf("%02d%s", i, strings.Repeat(`"`, api.MaxMetadataKey-2))] = strings.Repeat("\x00", api.MaxMetadataValue)
	}
	turn := runtimetest.New(&eventsv1.Started{Mission: &eventsv1.Mission{Metadata: metadata}, Settings: &eventsv1.Settings{OutputSchema: `{"type":"object"}`}})
	schema, given, _ := strings.Cut(answer(t, shell(`printf '%s\n%s' "$HOUSTON_OUTPUT_SCHEMA" "$HOUSTON_METADATA"`), turn), "\n")
	var got map[string]string
	if err := json.Unmarshal([]byte(given), &got); err != nil || !maps.Equal(got, metadata) || schema != `{"type":"object"}` {
		t.Errorf("got %s and %.80s: %v", schema, given, err)
	}
}

func TestAResultLineMayBeAValueOnlyUnderASchema(t *testing.T) {
	t.Parallel()
	spec := shell("cat")
	spec.Output = config.OutputJSONL
	for data, want := range map[string]string{`{"n": 1e2}`: `{"n":1e2}`, `null`: `null`, `"[1]"`: `[1]`} {
		turn := runtimetest.New(&eventsv1.Started{Input: `{"type": "result", "data": ` + data + `}`, Mission: &eventsv1.Mission{OutputSchema: "{}"}})
		outcome, err := program.New("p", spec, fence).Run(t.Context(), turn)
		if output, misfit := turn.Output(outcome); err != nil || misfit != nil || string(output) != want {
			t.Errorf("%s gave %s, %v, %v", data, output, err, misfit)
		}
	}
	_ = wantFailure(t, spec, newTurn(`{"type": "result", "data": {}}`), "must be a string")
}

func TestHistoryFile(t *testing.T) {
	t.Parallel()
	first := newTurn("one")
	third := first.
		FollowUp(completed("<1>"), &eventsv1.Started{Input: "two\u0085"}).
		FollowUp(&eventsv1.Ended{Status: eventsv1.Status_STATUS_FAILED}, &eventsv1.Started{Input: "three"})
	for turn, want := range map[*runtimetest.Turn]string{
		first: `[]`,
		third: `[{"role":"user","content":"one"},{"role":"assistant","content":"<1>"},{"role":"user","content":"two\u0085"}]`,
	} {
		got, path, _ := strings.Cut(answer(t, shell(`cat "$HOUSTON_HISTORY"; printf %s "$HOUSTON_HISTORY"`), turn), "\n")
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if _, err := os.Stat(path); path == "" || !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%q is still there: %v", path, err)
		}
	}
}

func TestHistoryHasSteersAndInterruptedAnswers(t *testing.T) {
	t.Parallel()
	interrupted := &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED, Interrupted: true}
	first := newTurn("one")
	first.Send("and more")
	if _, err := first.Steer(t.Context()); err != nil || first.Text("half") != nil {
		t.Fatal("cannot play the first turn", err)
	}
	third := first.FollowUp(interrupted, &eventsv1.Started{Input: "two"}).FollowUp(interrupted, &eventsv1.Started{Input: "three"})
	want := `[{"role":"user","content":"one"},{"role":"user","content":"and more"},{"role":"assistant","content":"half"},{"role":"user","content":"two"}]`
	if got := answer(t, shell(`cat "$HOUSTON_HISTORY"`), third); strings.TrimSpace(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnotherUser(t *testing.T) {
	t.Parallel()
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Skip(err)
	}
	spec := shell(`id -un; id -G; echo "$HOME"; cat "$HOUSTON_HISTORY"`)
	spec.Command[0], spec.Dir, spec.User = "/bin/sh", "/", "nobody"
	if os.Geteuid() != 0 {
		_ = wantFailure(t, spec, newTurn(""), "only a runner that is root")
		return
	}
	groups, err := exec.CommandContext(t.Context(), "id", "-G", "nobody").Output()
	if err != nil {
		t.Fatal(err)
	}
	want := "nobody\n" + string(groups) + nobody.HomeDir + "\n[]\n"
	for _, spec.User = range []string{"nobody", nobody.Uid} {
		if got := answer(t, spec, newTurn("")); got != want {
			t.Errorf("as %s, got %q, want %q", spec.User, got, want)
		}
	}
}

func TestPythonExample(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	file, err := config.Load("../../../../examples/python-agent/houston.yaml")
	if err != nil {
		t.Fatal(err)
	}
	spec := file.Programs["tally"]
	turn := newTurn("Tea or café?").FollowUp(completed(""), &eventsv1.Started{Input: "Café, CAFÉ and tea"})
	if got, want := answer(t, spec, turn), "Turn 2: 7 words so far.\ncafé: 3\ntea: 2\nor: 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	_ = wantFailure(t, spec, newTurn("?"), "exited with status 1: There are no words to count.")
}
