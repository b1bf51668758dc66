package client

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

// inlineBytes of files and input leave a request room for their encoding and its other fields.
const inlineBytes = api.MaxBody / 2

// attach reads files for a request that has so many bytes of input, and uploads those that do not fit in it.
func attach(ctx context.Context, c *client.Client, agent string, paths []string, used int) (attachments []api.Attachment, err error) {
	if len(paths) > api.MaxAttachments {
		return nil, fmt.Errorf("--attach takes at most %d files", api.MaxAttachments)
	}
	for _, path := range paths {
		file := api.Attachment{Name: filepath.Base(path)}
		if file.Data, err = readAttachment(path); err != nil {
			return nil, fmt.Errorf("--attach: %w", err)
		}
		if len(file.Data) == 0 || used+len(file.Data) > inlineBytes {
			upload, err := c.UploadAttachment(ctx, agent, file.Name, "", file.Data)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			file = api.Attachment{Upload: upload.ID}
		}
		attachments, used = append(attachments, file), used+len(file.Data)
	}
	return attachments, nil
}

func readAttachment(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, api.MaxUpload+1))
	if len(content) > api.MaxUpload {
		return nil, fmt.Errorf("%s is over %d MiB", path, api.MaxUpload>>20)
	}
	return content, err
}
