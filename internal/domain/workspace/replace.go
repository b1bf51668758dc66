package workspace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/sync/errgroup"
)

// storing is how many files Replace stores at once, so that their round trips overlap.
const storing = 4

// AddFunc adds a file to the workspace that Replace builds. It reads size bytes of content,
// unless the file is refused. Of the mode, only whether its owner may execute it is kept.
type AddFunc func(name string, size int64, mode fs.FileMode, content io.Reader) error

// Replace makes the workspace hold exactly the files that fill adds, and stores those that differ.
// After any error the workspace is as it was. Fill must not use the workspace.
func (w *Workspace) Replace(ctx context.Context, fill func(AddFunc) error) error {
	return w.with(ctx, func(old *tree) error {
		next := old.successor()
		stores, ctx := errgroup.WithContext(ctx)
		stores.SetLimit(storing)
		err := fill(func(name string, size int64, mode fs.FileMode, content io.Reader) error {
			name, err := Clean(name)
			if err != nil {
				return err
			}
			if next.get(name) != nil {
				return fmt.Errorf("%w: %q is there twice", ErrPath, name)
			}
			if err := cmp.Or(context.Cause(ctx), next.admit(name, size)); err != nil {
				return err
			}
			data := make([]byte, size)
			if _, err := io.ReadFull(content, data); err != nil {
				return fmt.Errorf("reading %q: %w", name, err)
			}
			switch file, was := w.newFile(name, data, mode&0o100 != 0), old.get(name); {
			case alike(file, was):
				next.put(was)
			case was.GetMissionId() != "" && bytes.Equal(file.GetSha256(), was.GetSha256()): // A copy would outlive the attachment's mission.
				file.Content, file.MissionId = was.GetContent(), was.GetMissionId()
				next.put(file)
			default:
				next.put(file)
				stores.Go(func() error { return w.store(ctx, file, data) })
			}
			return nil
		})
		if err := cmp.Or(stores.Wait(), err); err != nil {
			return err
		}
		old.become(next)
		return nil
	})
}
