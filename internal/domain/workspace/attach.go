package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workspacev1"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// An attachment's entry names its mission's chunks. Those go with the mission at once, and the entry
// only when the scope is tidied. Whoever reads it in between finds the file gone.

// Attach makes or replaces the file at an attachment's path, and stores no content.
func (w *Workspace) Attach(ctx context.Context, missionID string, file *eventsv1.Attachment) error {
	name, err := Clean(events.AttachmentPath(file))
	if err != nil {
		return err
	}
	return w.with(ctx, func(t *tree) error {
		if err := t.admit(name, int64(file.GetContent().GetSize())); err != nil {
			return err
		}
		t.put(&workspacev1.File{Path: name, Revision: w.revision(name), Sha256: file.GetSha256(), Content: file.GetContent(), MissionId: missionID})
		return nil
	})
}

// wasErased judges a failure to read a file. A running turn's own attachment cannot have been, and so is damaged.
func (w *Workspace) wasErased(file *workspacev1.File, failure error) bool {
	isOwn := func(own *eventsv1.Attachment) bool { return proto.Equal(own.GetContent(), file.GetContent()) }
	return errors.Is(failure, blob.ErrLost) && file.GetMissionId() != "" && !slices.ContainsFunc(w.attachments, isOwn)
}

// forget hides an erased attachment, without making that a change.
func (w *Workspace) forget(ctx context.Context, file *workspacev1.File) error {
	return w.with(ctx, func(t *tree) error {
		if t.get(file.GetPath()) == file {
			t.remove(file.GetPath())
			delete(t.was, file.GetPath())
		}
		return fmt.Errorf("%w: %q was erased with its mission", ErrNotFound, file.GetPath())
	})
}

// Each shows visit every file, with a function that writes all of its content. It leaves out erased
// attachments, and so reads an attachment whole before it shows that.
func (w *Workspace) Each(ctx context.Context, visit func(file File, send func(io.Writer) error) error) error {
	files, err := w.List(ctx)
	if err != nil {
		return err
	}
	for _, file := range files {
		send := func(to io.Writer) error { return w.Copy(ctx, to, file.Path) }
		if file.MissionID != "" {
			content, err := w.Read(ctx, file.Path)
			if errors.Is(err, ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
			send = func(to io.Writer) error {
				_, err := to.Write(content)
				return err
			}
		}
		if err := visit(file, send); err != nil {
			return err
		}
	}
	return nil
}
