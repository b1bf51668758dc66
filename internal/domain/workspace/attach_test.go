package workspace_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestAMissingAttachmentIsGoneUnlessItIsTheTurnsOwn(t *testing.T) {
	blobs := newMemory()
	content, err := blobs.PutBlob(t.Context(), []byte("attached"))
	must(t, err)
	file, ws := &eventsv1.Attachment{Name: "a", Content: content}, workspace.At(blobs, nil)
	must(t, ws.Attach(t.Context(), "mission", file))
	manifest := commit(t, ws).GetWorkspace()
	delete(blobs.chunks, content.GetChunks()[0].GetPosition())

	later := workspace.Begun(blobs, &eventsv1.Started{Workspace: manifest})
	if _, err := later.Read(t.Context(), "attachments/a"); !errors.Is(err, workspace.ErrNotFound) {
		t.Errorf("a later turn reads it with %v", err)
	}
	if files, err := later.List(t.Context()); len(files) > 0 || err != nil || commit(t, later) != nil {
		t.Errorf("it then has %v, or a change: %v", files, err)
	}
	own := workspace.Begun(blobs, &eventsv1.Started{Workspace: manifest, Attachments: []*eventsv1.Attachment{file}})
	if err := own.Each(t.Context(), func(workspace.File, func(io.Writer) error) error { return nil }); !errors.Is(err, blob.ErrLost) {
		t.Errorf("its own turn copies it with %v", err)
	}
}

// attachedAmong has the attachment secret-name, and so many other files.
func attachedAmong(t *testing.T, blobs *memory, others int) *workspace.Workspace {
	content, err := blobs.PutBlob(t.Context(), []byte("attached"))
	must(t, err)
	ws, hash := workspace.At(blobs, nil), sha256.Sum256([]byte("attached"))
	must(t, ws.Attach(t.Context(), "mission", &eventsv1.Attachment{Name: "secret-name", Content: content, Sha256: hash[:]}))
	for i := range others {
		must(t, ws.Write(t.Context(), strconv.Itoa(i), nil))
	}
	return ws
}

func TestAnAttachmentThatIsMadeExecutableStaysItsMissions(t *testing.T) {
	blobs := newMemory()
	ws := attachedAmong(t, blobs, 0)
	stored := blobs.written
	must(t, ws.Replace(t.Context(), func(add workspace.AddFunc) error {
		return add("attachments/secret-name", 8, 0o755, strings.NewReader("attached"))
	}))
	file, err := ws.Stat(t.Context(), "attachments/secret-name")
	must(t, err)
	if content, _ := ws.Read(t.Context(), file.Path); !file.Executable || file.MissionID != "mission" || string(content) != "attached" || blobs.written != stored {
		t.Errorf("got %+v with %q, and %d more bytes are stored", file, content, blobs.written-stored)
	}
}

func TestAPrunedAttachmentLeavesNoNameInALargeWorkspace(t *testing.T) {
	blobs := newMemory()
	layers := workspace.Layers{Scope: commit(t, attachedAmong(t, blobs, 200)).GetWorkspace()}
	pruned, _, err := workspace.Prune(t.Context(), blobs, layers, func(file workspace.File) bool { return file.MissionID != "" })
	must(t, err)
	needed, err := workspace.Chunks(t.Context(), blobs, pruned)
	must(t, err)
	if slices.ContainsFunc(needed, func(chunk *eventsv1.Chunk) bool {
		return bytes.Contains(blobs.chunks[chunk.GetPosition()], []byte("secret-name"))
	}) {
		t.Error("the manifest still needs a chunk that has the name")
	}
	if files, err := workspace.At(blobs, pruned).List(t.Context()); len(files) != 200 {
		t.Errorf("%d files are left: %v", len(files), err)
	}
}
