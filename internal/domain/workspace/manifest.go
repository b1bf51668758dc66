package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workspacev1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const (
	format = 2
	// maxDifference is how many entries a manifest holds before they go into a new base.
	// Near the square root of twice MaxFiles, it makes a full workspace's changes cheapest.
	maxDifference = 128
)

// version is a stored manifest, read. Its files include the entries that are gone.
type version struct {
	base base
	overlay
}

func readVersion(ctx context.Context, blobs Blobs, blob *eventsv1.Blob) (*version, error) {
	manifest, err := readManifest(ctx, blobs, blob)
	if err != nil {
		return nil, err
	}
	base, err := readBase(ctx, blobs, manifest.GetBase())
	if err != nil {
		return nil, err
	}
	v := base.version()
	for _, name := range manifest.GetRemoved() {
		v.set(name, nil)
	}
	for _, file := range manifest.GetFiles() {
		v.set(file.GetPath(), file)
	}
	return v, nil
}

// readManifest takes no blob for an empty manifest.
func readManifest(ctx context.Context, blobs Blobs, blob *eventsv1.Blob) (*workspacev1.Manifest, error) {
	manifest := &workspacev1.Manifest{}
	if blob == nil {
		return manifest, nil
	}
	data, err := blobs.GetBlob(ctx, blob)
	if err == nil {
		err = proto.Unmarshal(data, manifest)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the workspace's manifest: %w", err)
	}
	if manifest.GetFormat() > format {
		return nil, fmt.Errorf("the workspace has format %d, and this binary reads %d: upgrade it", manifest.GetFormat(), format)
	}
	for _, file := range manifest.GetFiles() {
		if clean, _ := Clean(file.GetPath()); clean == "" || clean != file.GetPath() {
			return nil, fmt.Errorf("the workspace's manifest is damaged: it has the path %.60q", file.GetPath())
		}
	}
	return manifest, nil
}

// next stores the version that has some changes, in which nil removes a path's entry.
func (v *version) next(ctx context.Context, blobs Blobs, changes listing) (*version, *eventsv1.Blob, error) {
	next := v.base.version()
	maps.Copy(next.changes, v.changes)
	for name, file := range changes {
		next.set(name, file)
	}
	if len(next.changes) > maxDifference {
		base, err := writeBase(ctx, blobs, next.overlay)
		if err != nil {
			return nil, nil, err
		}
		next = base.version()
	}
	manifest := &workspacev1.Manifest{Base: next.base.blob}
	for _, name := range slices.Sorted(maps.Keys(next.changes)) {
		if file := next.changes[name]; file != nil {
			manifest.Files = append(manifest.Files, file)
		} else {
			manifest.Removed = append(manifest.Removed, name)
		}
	}
	blob, err := writeManifest(ctx, blobs, manifest)
	return next, blob, err
}

func writeManifest(ctx context.Context, blobs Blobs, manifest *workspacev1.Manifest) (*eventsv1.Blob, error) {
	manifest.Format = format
	data, err := proto.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	return blobs.PutBlob(ctx, data)
}

// Chunks lists every chunk that must be kept for a manifest's files to be read, its own among them.
func Chunks(ctx context.Context, blobs Blobs, manifest *eventsv1.Blob) ([]*eventsv1.Chunk, error) {
	return ChangedChunks(ctx, blobs, nil, manifest)
}

// ChangedChunks lists every chunk that must be kept to tell which files differ between two
// manifests, and to read those as the second has them.
func ChangedChunks(ctx context.Context, blobs Blobs, before, after *eventsv1.Blob) ([]*eventsv1.Chunk, error) {
	old, err := readVersion(ctx, blobs, before)
	if err != nil {
		return nil, err
	}
	next, err := readVersion(ctx, blobs, after)
	if err != nil {
		return nil, err
	}
	chunks := slices.Concat(before.GetChunks(), old.base.blob.GetChunks(), after.GetChunks(), next.base.blob.GetChunks())
	names := next.base.paths
	if proto.Equal(old.base.blob, next.base.blob) {
		names = slices.Collect(maps.Keys(old.changes))
	}
	add := func(name string, file *workspacev1.File) {
		if was := old.get(name); was == nil || !proto.Equal(file, was) {
			chunks = append(chunks, file.GetContent().GetChunks()...)
		}
	}
	for _, name := range names {
		if _, changed := next.changes[name]; !changed {
			add(name, next.under[name])
		}
	}
	for name, file := range next.changes {
		add(name, file)
	}
	return chunks, nil
}
