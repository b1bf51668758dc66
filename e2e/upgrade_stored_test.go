package e2e

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

// releases has one commit for each released format, and testdata what each of them stored.
var releases = []string{harness.Format1}

// unreleased is an earlier commit of the present format. It stands in for that format's release, until there is one.
const unreleased = "913cefb"

func unpackRelease(t *testing.T, commit string) (dir string, r recording) {
	t.Helper()
	dir, folder := t.TempDir(), filepath.Join("testdata", "release-"+commit)
	archive, err := zip.OpenReader(filepath.Join(folder, "data.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	text, err := os.ReadFile(filepath.Join(folder, "recording.json"))
	if err := errors.Join(err, json.Unmarshal(text, &r), os.CopyFS(dir, archive)); err != nil {
		t.Fatal(err)
	}
	if (r.Waits == nil) != (commit == releases[0]) {
		t.Fatalf("the waits of %s: %+v", commit, r.Waits)
	}
	return dir, r
}

func TestWhatEachReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	hooks := newHookCounter(t)
	listenForRecordedHook(t, hooks.handler)
	// These take turns, since their webhooks go to one address.
	t.Run("killed at every change", func(t *testing.T) { upgradeKilledAtEveryChange(t, hooks) })
	t.Run("NATS killed within a change", func(t *testing.T) { upgradeWithNATSKilledWithinAChange(t, hooks) })
	for _, commit := range append(slices.Clone(releases), unreleased) {
		t.Run("data folder of "+commit, func(t *testing.T) {
			dir, r := unpackRelease(t, commit)
			// A backup must be possible before the upgrade, and must not begin it.
			before := filepath.Join(t.TempDir(), "before.zip")
			operate[struct{}](t, nil, "backup", "--data", dir, before)
			operate[struct{}](t, nil, "restore", "--data", dir, "--check", before)
			server := harness.ServeOn(t, dir, recordedConfig(t, false))
			if commit != unreleased {
				server.Await("upgrading the streams")
			}
			requireRecorded(server.Client, r, hooks)

			if got := server.Finish(r.HalfRun); got.Status != api.Completed || countFrames(server.Events(got, 0).Rest(), api.FrameToolStart) != 1 {
				t.Errorf("the half-run mission did not go on from its step: %+v", got)
			} else if file := server.Do(http.MethodGet, harness.Path(got)+"/files/report.txt", ""); file.Body != "written by a turn" {
				t.Errorf("its file: %+v", file)
			}
			if got := server.Finish(r.HalfRunProgram); got.Status != api.Failed || countFrames(server.Events(got, 0).Rest(), api.FrameText) != 1 {
				t.Errorf("the half-run program: %+v", got)
			}
			r.Waits.require(server.Client, r.Frames)
			if server.Restart(); strings.Contains(server.Output(), "upgrading") {
				t.Errorf("upgraded twice: %s", server.Output())
			}
		})
		t.Run("backup of "+commit, func(t *testing.T) {
			dir, r := unpackRelease(t, commit)
			if err := os.RemoveAll(filepath.Join(dir, "nats")); err != nil {
				t.Fatal(err)
			}
			operate[struct{}](t, nil, "restore", "--data", dir, filepath.Join("testdata", "release-"+commit, "backup.zip"))
			server := harness.ServeOn(t, dir, recordedConfig(t, false))
			requireRecorded(server.Client, r, hooks)
			for _, mission := range []api.Mission{r.HalfRun, r.HalfRunProgram} {
				if got := server.Get(mission); !strings.HasPrefix(got.Error, "outcome unknown") {
					t.Errorf("a half-run mission: %+v", got)
				}
			}
			operate[struct{}](t, nil, "resume", "--data", dir)
			r.Waits.require(server.Client, r.Frames)
		})
	}
}

func countFrames(frames []api.Frame, kind api.FrameType) (count int) {
	for _, frame := range frames {
		if frame.Type == kind {
			count++
		}
	}
	return count
}

// requireStreamFrom reads a mission's stream to its end. It must begin with the recorded frames.
func requireStreamFrom(c *harness.Client, mission api.Mission, want []api.Frame) []api.Frame {
	c.T.Helper()
	got := c.Events(mission, 0).Rest()
	if len(want) == 0 || harness.JSON(got[:min(len(got), len(want))]) != harness.JSON(want) {
		c.T.Errorf("got  %s\nwant %s", harness.JSON(got), harness.JSON(want))
	}
	return got
}

func requireRecorded(c *harness.Client, r recording, hooks *hookCounter) {
	t := c.T
	t.Helper()
	for _, mission := range []api.Mission{r.Finished, r.Failed, r.Waiting} {
		if got := c.Get(mission); !reflect.DeepEqual(got, mission) {
			t.Errorf("got  %s\nwant %s", harness.JSON(got), harness.JSON(mission))
		}
	}
	for _, mission := range []api.Mission{r.Finished, r.Failed, r.Waiting, r.Owed, r.HalfRun, r.HalfRunProgram} {
		requireStreamFrom(c, mission, r.Frames[mission.ID])
	}
	if found := searchTitles(c, "status=failed&q="+url.QueryEscape(r.Failed.Title)); !slices.Contains(found, r.Failed.Title) {
		t.Errorf("a search for %q found %q", r.Failed.Title, found)
	}
	for event, err := range feedClient(c).Feed(t.Context(), "0", client.ListOptions{}, api.EventFailed) {
		if err != nil {
			t.Fatal(err)
		} else if event.Mission.ID == r.Failed.ID {
			break
		}
	}
	for path, want := range r.Files {
		if got := c.Do(http.MethodGet, path, "", "Authorization", "Bearer "+c.AccountToken); got.Body != want {
			t.Errorf("%s: %+v", path, got)
		}
	}
	for key, want := range map[string]int{r.SecondKey: http.StatusOK, r.RevokedKey: http.StatusUnauthorized} {
		if got := c.Do(http.MethodGet, "/agents", "", "Authorization", "Bearer "+key); got.Status != want {
			t.Errorf("a key got %d, want %d", got.Status, want)
		}
	}
	if again := c.Do(http.MethodPost, harness.Missions(r.Finished.AgentSlug), recordedStart, "Idempotency-Key", "once"); !strings.Contains(again.Body, r.Finished.ID) {
		t.Errorf("a repeated request: %+v", again)
	}

	if state := awaitWebhook(c, r.Owed); state.DeliveredAt == nil || state.URL != recordedHookURL {
		t.Errorf("the owed webhook: %+v", state)
	}
	awaitWebhook(c, c.Finish(c.Reply(r.Owed, "and again")))
	if got := hooks.take(); len(got) != 1 || got[r.Owed.ID] != 2 {
		t.Errorf("signed webhooks: %v", got)
	}
	approval := api.MessageRequest{Input: "yes", Approvals: []api.Approval{{ID: r.Waiting.PendingInteraction.Steps[0].ID, Approved: true}}}
	approved := harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Path(r.Waiting)+"/messages", harness.JSON(approval)), http.StatusAccepted)
	if got := c.Finish(approved); got.Files == nil || len(got.Files.Created) != 1 {
		t.Errorf("the approved call did not run: %+v", got)
	}
}
