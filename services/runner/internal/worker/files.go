package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func (s *standIn) workspace() *workspace.Workspace {
	if s.files == nil {
		s.files = workspace.Resume(s.turn, s.info.Command, s.turn.Recorded())
	}
	return s.files
}

// refusalOf tells what the worker's code asked amiss from a failure of the store, which ends the turn.
func refusalOf(err error) (*workerv1.Refusal, error) {
	for _, mistake := range []error{workspace.ErrNotFound, workspace.ErrPath, workspace.ErrClash, workspace.ErrLimit} {
		if errors.Is(err, mistake) {
			return &workerv1.Refusal{Message: err.Error(), NotFound: errors.Is(err, workspace.ErrNotFound)}, nil
		}
	}
	return nil, err
}

func (s *standIn) changeFile(ctx context.Context, change *workerv1.FileChange) (err error) {
	mark := s.journal.session.Next()
	if mark == nil {
		return nil
	}
	if change.GetRemove() {
		err = s.workspace().Remove(ctx, change.GetPath())
	} else {
		err = s.workspace().Write(ctx, change.GetPath(), change.GetContent())
	}
	if s.receipt.Refusal, err = refusalOf(err); err != nil {
		return err
	}
	changes, err := s.workspace().Commit(ctx)
	if changes == nil {
		return err
	}
	mark.Hidden = len(changes.GetCreated())+len(changes.GetModified()) == 0
	return s.record(&eventsv1.Event{Mark: mark, Body: &eventsv1.Event_FileChanges{FileChanges: changes}})
}

func (s *standIn) listFiles(ctx context.Context) (listed []*workerv1.File, _ error) {
	files, err := s.workspace().List(ctx)
	for _, file := range files {
		listed = append(listed, &workerv1.File{Path: file.Path, Size: uint32(file.Size)})
	}
	return listed, err
}

// readAttachment reads what the run began with, whatever has become of its copy among the files.
func (s *standIn) readAttachment(ctx context.Context, name string) ([]byte, error) {
	for _, file := range s.first.Command.GetAttachments() {
		if file.GetName() == name {
			return s.turn.GetBlob(ctx, file.GetContent())
		}
	}
	return nil, fmt.Errorf("%w among the attachments: %.80q", workspace.ErrNotFound, name)
}
