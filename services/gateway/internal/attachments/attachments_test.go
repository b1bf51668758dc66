package attachments_test

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/attachments"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

type scene struct {
	*rig.Rig
	t       *testing.T
	agent   rig.Agent
	service *attachments.Service
}

func newScene(t *testing.T) scene {
	t.Parallel()
	return sceneOn(t, rig.New(t))
}

func sceneOn(t *testing.T, r *rig.Rig) scene {
	return scene{Rig: r, t: t, agent: r.NewAgent(), service: attachments.New(r.Log, r.Directory)}
}

func (s scene) send(caller directory.Caller, size int64, content io.Reader) (api.Upload, error) {
	return s.service.Upload(s.t.Context(), caller, s.agent.ID, func() (attachments.File, error) {
		return attachments.File{Name: "up.txt", Size: size, Content: content}, nil
	})
}

func (s scene) upload(content string) api.Attachment {
	return api.Attachment{Upload: rig.Must(s.send(s.Owner, -1, strings.NewReader(content))).ID}
}

func with(request missions.Request, files ...api.Attachment) missions.Request {
	request.Attachments = files
	return request
}

func (s scene) start(caller directory.Caller, request missions.Request) error {
	_, err := s.Missions.Start(s.t.Context(), caller, s.agent.ID, request)
	return err
}

func (s scene) download(missionID, path string) string {
	var content strings.Builder
	rig.Check(rig.Must(s.Files.OpenOfMission(s.t.Context(), s.Owner, s.agent.ID, missionID, path)).Send(s.t.Context(), &content))
	return content.String()
}

// chunks counts the messages of the blob stream, after a pass of the eraser at a time.
func (s scene) chunks(after time.Duration) (total uint64) {
	rig.Check(erase.New(s.Log, s.Index, s.Desk).FreeUnclaimed(s.t.Context(), time.Now().Add(after)))
	for _, count := range rig.Must(s.Log.Chunks.Counts(s.t.Context(), ">")) {
		total += count
	}
	return total
}

func TestFilesAreStoredOnceAndAnUploadIsUsedOnce(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		s, large := sceneOn(t, rig.On(t, cluster)), make([]byte, 600<<10)
		rig.Must(rand.Read(large))
		request := with(rig.Input(""), s.upload(string(large)), api.Attachment{Name: "UP.txt", Data: []byte("inline")})
		request.IdempotencyKey = "key"
		turn := s.agent.Begin(request)
		turn.Complete("")
		files, hash := turn.Command.GetAttachments(), sha256.Sum256(large)
		if len(files) != 2 || !bytes.Equal(files[0].GetSha256(), hash[:]) || files[0].GetMediaType() != "text/plain" || turn.Mission.Title != "up.txt" {
			t.Fatalf("the mission %q has %v", turn.Mission.Title, files)
		}
		if s.download(turn.ID, "attachments/up.txt") != string(large) || s.download(turn.ID, "attachments/UP-2.txt") != "inline" {
			t.Error("the downloads differ from what was sent")
		}
		rig.Refused(t, "a used upload", s.start(s.Owner, with(rig.Input("go"), request.Attachments[0])), http.StatusBadRequest)
		stored := s.chunks(0)
		if again := s.agent.Send(request); again.Mission.ID != turn.ID || stored != 4 || s.chunks(0) != stored {
			t.Errorf("a retry gave %+v, and %d chunks became %d", again.Mission, stored, s.chunks(0))
		}
		request.Attachments[1].Data = []byte("other")
		rig.Refused(t, "the key with another file", s.start(s.Owner, request), http.StatusUnprocessableEntity)
	})
}

func TestRetriesAtOnceStoreOneCopy(t *testing.T) {
	s := newScene(t)
	request := with(rig.Input("go"), s.upload("content"))
	request.IdempotencyKey = "key"
	var retries sync.WaitGroup
	started := make([]missions.Started, 8)
	for i := range started {
		retries.Go(func() { started[i] = s.agent.Send(request) })
	}
	retries.Wait()
	for _, one := range started {
		if one.Mission.ID != started[0].Mission.ID || s.download(one.Mission.ID, "attachments/up.txt") != "content" {
			t.Errorf("got %+v", one.Mission)
		}
	}
	if stored := s.chunks(0); stored != 1 {
		t.Errorf("%d chunks are stored", stored)
	}
}

func TestARefusedRequestStoresNothingAndLeavesItsUpload(t *testing.T) {
	s := newScene(t)
	file, inline, running := s.upload("content"), api.Attachment{Data: []byte("inline")}, s.agent.Begin(rig.Input("go"))
	before := s.chunks(0)
	rig.Refused(t, "a busy agent", s.start(s.Owner, with(rig.Input("go"), file, inline)), http.StatusConflict)
	rig.Refused(t, "no such mission", s.start(s.Owner, with(rig.Message(ids.New(ids.Long), "go"), file)), http.StatusNotFound)
	rig.Refused(t, "a steer", s.start(s.Owner, with(rig.When(api.Steer, rig.Message(running.ID, "go")), file)), http.StatusBadRequest)
	running.Complete("")
	rig.Refused(t, "no such upload", s.start(s.Owner, with(rig.Input("go"), inline, file, api.Attachment{Upload: ids.Ordered(time.Now())})), http.StatusBadRequest)

	// This is a refusal that comes only once the files are stored.
	batch := s.service.Batch(s.Owner, s.agent.Agent, []api.Attachment{file, inline})
	rig.Check(batch.Store(t.Context(), ids.Ordered(time.Now()), true))
	batch.Settle(t.Context(), false, events.ErrBusy)
	if after := s.chunks(0); after != before {
		t.Errorf("%d chunks became %d", before, after)
	}
	if turn := s.agent.Begin(with(rig.Input("go"), file)); s.download(turn.ID, "attachments/up.txt") != "content" {
		t.Error("the upload has changed")
	}
}

func TestAMessageWithFilesIsQueuedByAnAgentThatSteers(t *testing.T) {
	s := newScene(t)
	s.agent.Change(func(settings *eventsv1.Settings) { settings.WhenBusy = string(api.Steer) })
	running := s.agent.Begin(with(rig.Input("go"), api.Attachment{Name: "a", Data: []byte("first")}))
	queued := s.agent.Send(with(rig.Message(running.ID, "more"), api.Attachment{Name: "a", Data: []byte("second")}))
	if steers := rig.Must(s.Reader().FreshRow(t.Context(), s.agent.Agent, running.ID)).Steers(); len(steers) > 0 || s.download(running.ID, "attachments/a") != "second" {
		t.Errorf("the turn has the steers %v, and the file %q", steers, s.download(running.ID, "attachments/a"))
	}
	running.Complete("")
	if files := s.agent.Claim(queued).Command.GetAttachments(); len(files) != 1 || string(rig.Must(s.Log.Blobs.Get(t.Context(), files[0].GetContent()))) != "second" || s.chunks(0) != 2 {
		t.Errorf("the next turn has %v", files)
	}
}

func TestAnUploadIsOnlyItsMakers(t *testing.T) {
	s := newScene(t)
	elsewhere, member := s.Team()
	s.agent = elsewhere
	ann := s.ScopedTo(s.agent, "ann")
	owners, anns := s.upload("x"), api.Attachment{Upload: rig.Must(s.send(ann, 1, strings.NewReader("x"))).ID}
	rig.Refused(t, "another user", s.start(member, with(rig.Input("go"), owners)), http.StatusBadRequest)
	rig.Refused(t, "a token, with its user's", s.start(ann, with(rig.Input("go"), owners)), http.StatusBadRequest)
	rig.Refused(t, "another scope", s.start(s.ScopedTo(s.agent, "bob"), with(rig.Input("go"), anns)), http.StatusBadRequest)
	_, err := s.Missions.Start(t.Context(), s.Owner, s.NewAgent().ID, with(rig.Input("go"), owners))
	rig.Refused(t, "another agent", err, http.StatusBadRequest)
	if err := s.start(s.ScopedTo(s.agent, "ann"), with(rig.Input("go"), anns)); err != nil {
		t.Errorf("the scope's next token gets %v", err)
	}
}

func TestUploadsExpire(t *testing.T) {
	s := newScene(t)
	upload := rig.Must(s.send(s.Owner, -1, strings.NewReader("unused-upload")))
	if left := time.Until(upload.ExpiresAt.Time); left > 24*time.Hour || left < 23*time.Hour || s.chunks(23*time.Hour) != 2 || natstest.FilesWith(t, "unused-upload", s.Cluster.Dirs()...) == nil {
		t.Fatalf("%+v did not last", upload)
	}
	// One of yesterday's is refused even before it is erased.
	old := blob.Upload{Agent: s.agent.Agent, Scope: blob.NoScope, UserID: s.Owner.UserID, ID: upload.ID}
	record := rig.Must(s.Log.Chunks.Last(t.Context(), old.Subject(blob.UploadRecord)))
	old.ID = ids.Ordered(time.Now().Add(-25 * time.Hour))
	rig.Must(s.Log.Chunks.Put(t.Context(), old.Subject(blob.UploadRecord), record.Data))
	rig.Refused(t, "an expired upload", s.start(s.Owner, with(rig.Input("go"), api.Attachment{Upload: old.ID})), http.StatusBadRequest)
	if left, files := s.chunks(25*time.Hour), natstest.FilesWith(t, "unused-upload", s.Cluster.Dirs()...); left != 0 || files != nil {
		t.Errorf("%d chunks are left, in %v", left, files)
	}
}

func TestAnUploadThatFailsLeavesNothing(t *testing.T) {
	s := newScene(t)
	_, err := s.send(s.Owner, api.MaxUpload+1, iotest.ErrReader(errors.New("it was read")))
	rig.Refused(t, "a size that is too large", err, http.StatusRequestEntityTooLarge)
	_, err = s.send(s.Owner, -1, io.LimitReader(rand.Reader, api.MaxUpload+1))
	rig.Refused(t, "content that is too large", err, http.StatusRequestEntityTooLarge)
	_, err = s.send(s.Owner, -1, io.MultiReader(io.LimitReader(rand.Reader, 1<<20), iotest.ErrReader(io.ErrUnexpectedEOF)))
	rig.Refused(t, "content that is cut short", err, http.StatusBadRequest)
	_, err = s.send(s.Owner, 0, strings.NewReader(""))
	rig.Refused(t, "no content", err, http.StatusBadRequest)
	if left := s.chunks(0); left != 0 {
		t.Errorf("%d chunks are left", left)
	}
}

func TestWhatMayWaitIsBounded(t *testing.T) {
	s := newScene(t)
	s.service.LimitWaiting(2<<20, 1<<20)
	ann, unread := s.ScopedTo(s.agent, "ann"), iotest.ErrReader(errors.New("it was read"))
	var last api.Upload
	for range 4 {
		last = rig.Must(s.send(ann, 1, strings.NewReader("x")))
	}
	_, err := s.send(ann, 1, unread)
	rig.Refused(t, "one more of the scope", err, http.StatusTooManyRequests)
	rig.Check(s.start(ann, with(rig.Input("go"), api.Attachment{Upload: last.ID})))
	rig.Must(s.send(ann, 1, strings.NewReader("x")))
	rig.Must(s.send(s.ScopedTo(s.agent, "bob"), -1, io.LimitReader(rand.Reader, 1<<20)))
	_, err = s.send(s.ScopedTo(s.agent, "eve"), 1, unread)
	rig.Refused(t, "one more of all the tokens", err, http.StatusTooManyRequests)

	_, err = s.send(s.Owner, -1, io.MultiReader(io.LimitReader(rand.Reader, 8<<20), unread))
	rig.Refused(t, "too much, of a size that was not told", err, http.StatusTooManyRequests)
	rig.Must(s.send(s.Owner, 2<<20, io.LimitReader(rand.Reader, 2<<20)))
}

func TestTheLargestFileAndTheLargestTotal(t *testing.T) {
	s := newScene(t)
	largest := strings.Repeat("x", api.MaxUpload)
	first, second := s.upload(largest), s.upload(largest)
	rig.Refused(t, "a byte too many", s.start(s.Owner, with(rig.Input("go"), first, second, api.Attachment{Data: []byte("x")})), http.StatusRequestEntityTooLarge)
	if started := s.agent.Send(with(rig.Input("go"), first, second)); s.download(started.Mission.ID, "attachments/up-2.txt") != largest {
		t.Error("the download differs")
	}
}
