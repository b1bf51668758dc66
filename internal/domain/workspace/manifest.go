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
	files     listing
	base      *eventsv1.Blob
	baseFiles listing
}

func readVersion(ctx context.Context, blobs Blobs, blob *eventsv1.Blob) (*version, error) {
	manifest, err := readManifest(ctx, blobs, blob)
	if err != nil {
		return nil, err
	}
	base, err := readManifest(ctx, blobs, manifest.GetBase())
	if err != nil {
		return nil, err
	}
	v := &version{base: manifest.GetBase(), baseFiles: listing{}}
	for _, file := range base.GetFiles() {
		v.baseFiles[file.GetPath()] = file
	}
	v.files = maps.Clone(v.baseFiles)
	v.files.change(manifest.GetFiles(), manifest.GetRemoved())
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

// next stores the version that has these files, and keeps the listing.
func (v *version) next(ctx context.Context, blobs Blobs, files listing) (*version, *eventsv1.Blob, error) {
	next := &version{files: files, base: v.base, baseFiles: v.baseFiles}
	written, removed := files.since(v.baseFiles)
	if len(written)+len(removed) <= maxDifference {
		blob, err := writeManifest(ctx, blobs, &workspacev1.Manifest{Base: v.base, Files: files.pick(written), Removed: removed})
		return next, blob, err
	}
	base, err := writeManifest(ctx, blobs, &workspacev1.Manifest{Files: files.pick(slices.Sorted(maps.Keys(files)))})
	if err != nil {
		return nil, nil, err
	}
	next.base, next.baseFiles = base, next.files
	blob, err := writeManifest(ctx, blobs, &workspacev1.Manifest{Base: base})
	return next, blob, err
}

func (l listing) pick(names []string) []*workspacev1.File {
	files := make([]*workspacev1.File, len(names))
	for i, name := range names {
		files[i] = l[name]
	}
	return files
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
	chunks := slices.Concat(before.GetChunks(), old.base.GetChunks(), after.GetChunks(), next.base.GetChunks())
	for name, file := range next.files {
		if !proto.Equal(file, old.files[name]) {
			chunks = append(chunks, file.GetContent().GetChunks()...)
		}
	}
	return chunks, nil
}
