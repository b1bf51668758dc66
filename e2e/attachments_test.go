package e2e

import (
	"bytes"
	"errors"
	"mime/multipart"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

func (w workspaceOf) uploads() string { return "/v1/agents/" + w.agent + "/uploads" }

func (w workspaceOf) startWith(request api.StartRequest) api.Mission {
	w.T.Helper()
	return w.complete(harness.Decode[api.Mission](w.Do(http.MethodPost, harness.Missions(w.agent), harness.JSON(request)), http.StatusAccepted))
}

func (w workspaceOf) sdk() *client.Client { return &client.Client{URL: w.URL, Token: w.AccountToken} }

func TestAttachments(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, workspaceScripts+workspaceModel(t), workspaceModelKey)
	stored := openStorage(t, server.NATSURL())
	t.Run("a program", func(t *testing.T) { attachedForAProgram(t, workspaceNew(t, server.Client, "--program", "sh"), stored) })
	t.Run("uploads", func(t *testing.T) { uploadsAsClientsSendThem(t, workspaceNew(t, server.Client, "--program", "sh")) })
	t.Run("a delete", func(t *testing.T) {
		attachmentDeletedUnderAQueue(t, workspaceNew(t, server.Client, "--program", "sh"), stored)
	})
	t.Run("file tools", func(t *testing.T) {
		w := workspaceNew(t, server.Client, "--model", "mock/model", "--tools", "files")
		first := w.startWith(api.StartRequest{Input: "Keep this.", Scope: "ann", Attachments: []api.Attachment{{Name: "a.txt", Data: []byte("the-attached-text")}}})
		if got := w.startWith(api.StartRequest{Input: workspaceCallMark + `read_file {"path":"attachments/a.txt"}`, Scope: "ann"}); !strings.Contains(got.Result, "the-attached-text") {
			t.Errorf("read_file gave %q", got.Result)
		}
		// This leaves the scope's list of files as it is, and frees only the chunks, as a delete does at first.
		blobs, err := stored.js.Stream(t.Context(), "HOUSTON_BLOBS")
		stored.check(err)
		stored.check(blobs.Purge(t.Context(), jetstream.WithPurgeSubject("houston.blob.*.*."+first.ID)))
		w.wantResult(w.startWith(api.StartRequest{Input: workspaceCallMark + `search_files {"pattern":"attached"}`, Scope: "ann"}), "No ")
	})
}

func attachedForAProgram(t *testing.T, w workspaceOf, stored storage) {
	const body = `{"input": "cat attachments/*", "attachments": [{"name": "C:\\fakepath\\a.txt", "data": "b25seS1\r\nvbmNlLQ"}, {"data": "data:text/csv;base64,YSxi"}]}`
	mission := w.complete(harness.Decode[api.Mission](w.Do(http.MethodPost, harness.Missions(w.agent), body), http.StatusAccepted))
	frames := w.Events(mission, 0).Rest()
	if mission.Result != "only-once-a,b" || mission.Files != nil || slices.ContainsFunc(frames, func(f api.Frame) bool { return f.Type == api.FrameFileChanges }) {
		t.Errorf("got %s, in the frames %s", harness.JSON(mission), harness.JSON(frames))
	}
	if next := w.complete(w.Reply(mission, "wc -c <attachments/a.txt; echo more >>attachments/attachment.csv")); strings.TrimSpace(next.Result) != "10" || len(next.Files.Modified) != 1 {
		t.Errorf("the next turn gave %s", harness.JSON(next))
	}
	w.want(w.Do(http.MethodGet, harness.Path(mission)+"/files/attachments/a.txt", ""), http.StatusOK, "only-once-")
	w.want(w.Do(http.MethodGet, harness.Path(mission)+"/files/attachments/attachment.csv", ""), http.StatusOK, "a,bmore")
	copies := 0
	for subject, count := range stored.holding("only-once-") {
		if strings.HasPrefix(subject, "houston.blob.") {
			copies += count
		}
	}
	if copies != 1 {
		t.Errorf("the file is stored %d times", copies)
	}

	var said []api.Message
	for message, err := range w.sdk().Messages(t.Context(), w.agent, mission.ID) {
		stored.check(err)
		said = append(said, message)
	}
	want := []api.Attached{{Name: "a.txt", MediaType: "text/plain", Size: 10, Path: "attachments/a.txt"}, {Name: "attachment.csv", MediaType: "text/csv", Size: 3, Path: "attachments/attachment.csv"}}
	if len(said) != 4 || !slices.Equal(said[0].Attachments, want) || said[1].Content != mission.Result {
		t.Fatalf("the messages are %s", harness.JSON(said))
	}
	newest, err := w.sdk().MessagePage(t.Context(), w.agent, mission.ID, client.MessageOptions{Limit: 3, NewestFirst: true})
	if err != nil || len(newest.Messages) != 3 || newest.Messages[0].Content != said[3].Content || newest.NextCursor == "" || newest.After <= len(frames) {
		t.Errorf("the newest are %s: %v", harness.JSON(newest), err)
	}
	w.want(w.Do(http.MethodGet, harness.Path(mission)+"/messages?order=up", ""), http.StatusBadRequest, "asc|desc")
	w.want(w.Do(http.MethodPost, harness.Missions(w.agent), `{"attachments": [{"data": "Hello, you!"}]}`), http.StatusBadRequest, "'attachments[0]': 'data' must be")
}

func uploadsAsClientsSendThem(t *testing.T, w workspaceOf) {
	form := func(files ...string) (body, contentType string) {
		var encoded bytes.Buffer
		parts := multipart.NewWriter(&encoded)
		err := parts.WriteField("note", "ignored")
		for _, name := range files {
			part, _ := parts.CreateFormFile("file", name)
			_, failure := part.Write([]byte("from-a-form\r\n"))
			err = errors.Join(err, failure)
		}
		if err := errors.Join(err, parts.Close()); err != nil {
			t.Fatal(err)
		}
		return encoded.String(), parts.FormDataContentType()
	}
	post := func(body, contentType string) harness.Response {
		return w.Do(http.MethodPost, w.uploads(), body, "Content-Type", contentType)
	}
	whole, contentType := form("b.json")
	reply := post(whole, contentType)
	formed := harness.Decode[api.Upload](reply, http.StatusCreated)
	if got := reply.Header.Get(api.HeaderIgnored); got != "note" {
		t.Errorf("the form's ignored fields are %q", got)
	}
	raw, err := w.sdk().UploadAttachment(t.Context(), w.agent, "a & b", "", []byte("\x89PNG\r\n\x1a\n"))
	if err != nil || raw.Name != "a & b" || raw.MediaType != "image/png" || formed.Name != "b.json" || formed.MediaType != "application/json" {
		t.Fatalf("got %+v and %+v: %v", raw, formed, err)
	}
	if got := w.startWith(api.StartRequest{Input: "ls attachments; cat attachments/b.json", Attachments: []api.Attachment{{Upload: raw.ID, Name: "a.png"}, {Upload: formed.ID}}}); !strings.HasPrefix(got.Result, "a.png\nb.json\nfrom-a-form") {
		t.Errorf("got %q", got.Result)
	}
	w.want(post(form()), http.StatusBadRequest, "exactly one file")
	w.want(post(form("a", "b")), http.StatusBadRequest, "exactly one file")
	w.want(post(whole[:len(whole)-70], contentType), http.StatusBadRequest, "cut short")
	w.want(post(whole, "multipart/form-data"), http.StatusBadRequest, "boundary")
}

// attachmentDeletedUnderAQueue starts turns while the chunks and the manifest's entry go, in whatever order.
func attachmentDeletedUnderAQueue(t *testing.T, w workspaceOf, stored storage) {
	doomed := w.startWith(api.StartRequest{Input: "echo kept >kept", Scope: "ann", Attachments: []api.Attachment{{Name: "doomed-name", Data: []byte("doomed-bytes")}}})
	w.want(deleteMission(w.Client, doomed), http.StatusNoContent, "")
	for range 5 {
		w.startWith(api.StartRequest{Input: "test -e kept", Scope: "ann"})
	}
	stored.awaitOnly("doomed-bytes")
	if got := w.startWith(api.StartRequest{Input: "ls", Scope: "ann"}); strings.TrimSpace(got.Result) != "kept" {
		t.Errorf("the scope has %q", got.Result)
	}
}

func TestAttachmentsAndUploadsOutlastARestore(t *testing.T) {
	t.Parallel()
	const key = "HOUSTON_SECRET_KEY=" + natstest.SecretKey
	server, file, dir := harness.Serve(t, workspaceScripts, key), filepath.Join(t.TempDir(), "backup.zip"), filepath.Join(t.TempDir(), "data")
	w := workspaceNew(t, server.Client, "--program", "sh")
	w.startWith(api.StartRequest{Input: "true", Scope: "ann", Attachments: []api.Attachment{{Name: "a", Data: []byte("attached ")}}})
	upload := harness.Decode[api.Upload](w.Do(http.MethodPost, w.uploads()+"?name=b", "uploaded"), http.StatusCreated)
	operate[struct{}](t, nil, "status", "--data", server.Dir)
	operate[struct{}](t, nil, "backup", "--data", server.Dir, file)
	operate[struct{}](t, []string{key}, "restore", "--data", dir, file)
	w.URL = harness.Start(t, []string{key, "HOUSTON_CONFIG=" + harness.WriteConfig(t, workspaceScripts)}, "serve", "--data", dir, "--listen", "127.0.0.1:0").Await(`is ready.*(http://\S+)\n`)
	if got := w.startWith(api.StartRequest{Input: "cat attachments/*", Scope: "ann", Attachments: []api.Attachment{{Upload: upload.ID}}}); got.Result != "attached uploaded" {
		t.Errorf("got %q", got.Result)
	}
}
