package worker

import (
	"context"
	"fmt"

	"github.com/houston/houston/internal/gen/workerv1"
)

// maxFile keeps a write, in base64, below the size of the largest request.
const maxFile = 32 << 20

// Attachment is a file that came with the turn's input.
type Attachment struct {
	Name, MediaType string
	// Path is where it is among the scope's files.
	Path string
	Size int
}

// Read fetches the attachment.
func (a Attachment) Read(ctx context.Context) ([]byte, error) {
	response, err := read(ctx, &workerv1.ReadRequest{What: &workerv1.ReadRequest_Attachment{Attachment: a.Name}})
	return response.GetContent(), err
}

// Files are those of the turn's scope. One that is missing is [io/fs.ErrNotExist].
//
// Outside a step, each call is a hidden step, so that a replay sees what the first run saw. A file of more
// than 3 MB is too large for a step's result: read it inside a step.
type Files struct{}

// File is an entry of [Files.List].
type File struct {
	Path string `json:"path"`
	Size int    `json:"size"`
}

// Read fetches a file.
func (Files) Read(ctx context.Context, path string) ([]byte, error) {
	return remember(ctx, "files.read", path, func(ctx context.Context, path string) ([]byte, error) {
		response, err := read(ctx, &workerv1.ReadRequest{What: &workerv1.ReadRequest_File{File: valid(path)}})
		return response.GetContent(), err
	})
}

// List names all the files.
func (Files) List(ctx context.Context) ([]File, error) {
	return remember(ctx, "files.list", "", func(ctx context.Context, _ string) (files []File, err error) {
		response, err := read(ctx, &workerv1.ReadRequest{What: &workerv1.ReadRequest_Files{Files: true}})
		for _, file := range response.GetFiles() {
			files = append(files, File{Path: file.GetPath(), Size: int(file.GetSize())})
		}
		return files, err
	})
}

// Write makes or replaces a file.
func (Files) Write(ctx context.Context, path string, content []byte) error {
	if len(content) > maxFile {
		return fmt.Errorf("the file %q is too large: %d bytes, and a worker can send %d", path, len(content), maxFile)
	}
	return changeFile(ctx, "files.write", &workerv1.FileChange{Path: valid(path), Content: content})
}

// Remove deletes a file, if it is there.
func (Files) Remove(ctx context.Context, path string) error {
	return changeFile(ctx, "files.remove", &workerv1.FileChange{Path: valid(path), Remove: true})
}

func changeFile(ctx context.Context, name string, change *workerv1.FileChange) error {
	_, err := remember(ctx, name, change.GetPath(), func(ctx context.Context, _ string) (*struct{}, error) {
		var stored <-chan *workerv1.Receipt
		err := enqueue(ctx, func(p place) {
			stored = p.run.store(parcel{then: &workerv1.Write{Then: &workerv1.Write_ChangeFile{ChangeFile: change}}})
		})
		if err != nil {
			return nil, err
		}
		select {
		case receipt := <-stored:
			// A removal that is run again after a crash finds nothing.
			if change.GetRemove() && receipt.GetRefusal().GetNotFound() {
				return nil, nil
			}
			return nil, refusedError(receipt.GetRefusal())
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	})
	return err
}
