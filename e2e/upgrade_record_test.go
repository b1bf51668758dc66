package e2e

import (
	"archive/zip"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

var recordCommit = flag.String("record", "", "write testdata/release-COMMIT with the binary of that `commit`")

// A stored webhook keeps its address, so this one is fixed, below the ports that other tests take.
const (
	recordedHookAddress = "127.0.0.1:19731"
	recordedHookURL     = "http://" + recordedHookAddress + "/hook?token=s3cret-token"
	recordedStart       = `{"input":"finish this"}`
)

// recording is what a release was asked and what it answered, beside its data folder and backup.
type recording struct {
	Finished, Failed, Waiting, HalfRun, HalfRunProgram, Owed api.Mission
	SecondKey, RevokedKey                                    string
	// Frames has the stream of each mission as far as it had come, and Files the body of some paths.
	Frames map[string][]api.Frame
	Files  map[string]string
	// Waits is nil for format 1, which has none.
	Waits *recordedWaits `json:",omitempty"`
}

// recordedConfig has a model that writes a file and then answers, unless it is to hang there, and [obedientModel].
func recordedConfig(t *testing.T, hang bool) string {
	script := mockmodel.Script([]mockmodel.ToolCall{{Name: "write_file", Args: `{"path":"report.txt","content":"written by a turn"}`}})
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		switch {
		case r.Model == "m":
			obedientModel(r, a)
		case hang && r.Steps() == 1:
			a.Text("An answer that is cut ")
			a.Wait(nil)
		default:
			script(r, a)
		}
	})
	return basicPrograms + "webhooks: {allow: [127.0.0.1], retrySchedule: [20s]}\n" +
		fmt.Sprintf("providers: {mock: {kind: anthropic, baseUrl: %q}}\n", model.BaseURL(mockmodel.Anthropic))
}

func listenForRecordedHook(t *testing.T, handler http.Handler) {
	var listener net.Listener
	harness.Eventually(t, "the webhook's port is free", func() bool {
		listener, _ = net.Listen("tcp", recordedHookAddress)
		return listener != nil
	})
	server := &http.Server{Handler: handler, ReadHeaderTimeout: harness.Patience}
	go server.Serve(listener) //nolint:errcheck // It ends with the test.
	t.Cleanup(func() { _ = server.Close() })
}

// TestRecordRelease is run once for each released format: go test -run TestRecordRelease -record COMMIT
func TestRecordRelease(t *testing.T) {
	if *recordCommit == "" {
		t.Skip("needs -record")
	}
	harness.Binary = harness.Release(t, *recordCommit)
	folder := filepath.Join("testdata", "release-"+*recordCommit)
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.MkdirAll(folder, 0o750))
	listenForRecordedHook(t, http.NotFoundHandler())
	server := harness.Serve(t, recordedConfig(t, true))
	r := recording{Frames: map[string][]api.Frame{}, Files: map[string]string{}}

	shout := server.CreateAgent("shout", "--program", "shout")
	r.Finished = server.Finish(harness.Decode[api.Mission](server.Do(http.MethodPost, harness.Missions(shout), recordedStart, "Idempotency-Key", "once"), http.StatusAccepted))
	r.Failed = server.Finish(server.Start(server.CreateAgent("broken", "--program", "broken"), "fail"))
	r.Waiting = server.Finish(server.Start(server.CreateAgent("careful", "--model", "mock/any", "--approvals", "write_file"), "wait"))
	r.Owed = server.Finish((&webhookReceiver{t: t, url: recordedHookURL}).start(server.Client, server.Echo(), "owed"))
	harness.Eventually(t, "an attempt has failed", func() bool { return len(webhookAttempts(server.Client)) == 1 })
	for _, mission := range []api.Mission{r.Finished, r.Failed, r.Waiting, r.Owed} {
		r.Frames[mission.ID] = server.Events(mission, 0).Rest()
	}
	upload := "/v1/agents/" + shout + "/files/notes/upload.txt"
	r.Files[upload] = "uploaded by a person\r\n"
	if response := server.Do(http.MethodPut, upload, r.Files[upload], "Authorization", "Bearer "+server.AccountToken); response.Status/100 != 2 {
		t.Fatal(response)
	}
	r.SecondKey = harness.Command[printed](server.Client, "key", "create", "--name", "second").Key
	revoked := harness.Command[printed](server.Client, "key", "create", "--name", "revoked")
	if r.RevokedKey = revoked.Key; server.CLI("key", "revoke", revoked.ID).Code != 0 {
		t.Fatal("the key was not revoked")
	}

	r.HalfRun = server.Start(server.CreateAgent("writer", "--model", "mock/any"), "write")
	r.HalfRunProgram = server.Start(server.CreateAgent("hang", "--program", "hang"), "hang")
	writing, hanging := server.Events(r.HalfRun, 0), server.Events(r.HalfRunProgram, 0)
	writing.Until(api.FrameToolEnd)
	writing.Until(api.FrameText)
	hanging.Until(api.FrameText)
	r.Frames[r.HalfRun.ID], r.Frames[r.HalfRunProgram.ID] = writing.Frames, hanging.Frames
	if *recordCommit != releases[0] {
		r.Waits = recordWaits(server.Client, r.Frames)
	}
	operate[struct{}](t, nil, "backup", "--data", server.Dir, filepath.Join(folder, "backup.zip"))
	server.Kill()

	file, err := os.Create(filepath.Join(folder, "data.zip"))
	check(err)
	archive := zip.NewWriter(file)
	check(archive.AddFS(os.DirFS(server.Dir)))
	check(archive.Close())
	check(file.Close())
	check(os.WriteFile(filepath.Join(folder, "recording.json"), []byte(harness.JSON(r)+"\n"), 0o600))
}
