package workspace_test

import (
	"errors"
	"io"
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
