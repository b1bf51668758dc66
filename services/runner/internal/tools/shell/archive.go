package shell

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"path"
	"time"

	"github.com/houston/houston/internal/domain/workspace"
)

// pack writes the workspace as a tar archive.
func pack(ctx context.Context, ws *workspace.Workspace, to io.Writer) error {
	archive, now := tar.NewWriter(to), time.Now().Truncate(time.Second).Add(-time.Second)
	err := ws.Each(ctx, func(file workspace.File, send func(io.Writer) error) error {
		header := &tar.Header{Name: file.Path, Size: file.Size, Mode: int64(file.Mode()), ModTime: now, Format: tar.FormatGNU}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		return send(archive)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// unpack replaces the workspace with an archive's regular files, and counts the links and special
// files that it left out. The archive comes from the sandbox, and is trusted no more than a command.
// It counts only if its source then ends without an error, since a cut one can look whole.
func unpack(ctx context.Context, ws *workspace.Workspace, from io.Reader) (skipped int, err error) {
	err = ws.Replace(ctx, func(add workspace.AddFunc) error {
		for archive := tar.NewReader(from); ; {
			header, err := archive.Next()
			switch {
			case errors.Is(err, io.EOF):
				_, err = io.Copy(io.Discard, from)
				return err
			case err != nil:
				return err
			case header.Typeflag == tar.TypeReg:
				if err := add(path.Clean(header.Name), header.Size, header.FileInfo().Mode(), archive); err != nil {
					return err
				}
			case header.Typeflag != tar.TypeDir:
				skipped++
			}
		}
	})
	return skipped, err
}
