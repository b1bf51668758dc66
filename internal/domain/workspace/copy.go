package workspace

import (
	"context"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workspacev1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// CopyFor stores a manifest of those of a scope's files that are wanted, each with the content that
// duplicate gives. They belong to a mission, as its attachments do. With no entry to copy, it returns nil.
func CopyFor(
	ctx context.Context, blobs Blobs, scope *eventsv1.Blob, missionID string, wanted func(File) bool, duplicate func(*eventsv1.Blob) (*eventsv1.Blob, error),
) (*eventsv1.Blob, error) {
	source, err := readVersion(ctx, blobs, scope)
	if err != nil {
		return nil, err
	}
	copies := listing{}
	for name, file := range source.all() {
		if exists(file) {
			if !wanted(describe(file)) {
				continue
			}
			file = proto.CloneOf(file)
			if file.Content, err = duplicate(file.GetContent()); err != nil {
				return nil, err
			}
			file.MissionId = missionID
		}
		copies[name] = file
	}
	if len(copies) == 0 {
		return nil, nil
	}
	_, manifest, err := (&version{}).next(ctx, blobs, copies)
	return manifest, err
}

// Borrow makes or replaces a file with an entry that names the chunks of another workspace's. No sweep spares
// those for it, so the file goes when the other is freed. It is for a throwaway copy.
func (w *Workspace) Borrow(ctx context.Context, from *Workspace, name string) error {
	file, err := from.find(ctx, name)
	if err != nil {
		return err
	}
	file = proto.CloneOf(file)
	return w.with(ctx, func(t *tree) error {
		if err := t.admit(file.GetPath(), sizeOf(file)); err != nil {
			return err
		}
		file.Revision = w.revision(file.GetPath())
		t.put(file)
		return nil
	})
}

// Seed stores a scope's manifest with the entries of one that [CopyFor] made under its own. It stores no content.
func Seed(ctx context.Context, blobs Blobs, scope, copied *eventsv1.Blob) (*eventsv1.Blob, error) {
	present, err := readVersion(ctx, blobs, scope)
	if err != nil {
		return nil, err
	}
	seeds, err := readVersion(ctx, blobs, copied)
	if err != nil {
		return nil, err
	}
	added := maps.Collect(seeds.all())
	maps.DeleteFunc(added, func(name string, _ *workspacev1.File) bool { return present.get(name) != nil })
	_, manifest, err := present.next(ctx, blobs, added)
	return manifest, err
}
