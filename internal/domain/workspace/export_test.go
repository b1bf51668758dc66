package workspace

import (
	"context"

	"github.com/houston/houston/internal/gen/workspacev1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Rebased stores a manifest whose entries are all in its base, as they are after many changes.
func Rebased(ctx context.Context, blobs Blobs, manifest *eventsv1.Blob) (*eventsv1.Blob, error) {
	v, err := readVersion(ctx, blobs, manifest)
	if err != nil {
		return nil, err
	}
	base, err := writeBase(ctx, blobs, v.overlay)
	if err != nil {
		return nil, err
	}
	return writeManifest(ctx, blobs, &workspacev1.Manifest{Base: base.blob})
}

// Forget leaves the process as one that has never seen a manifest's base. It returns how many entries the manifest has.
func Forget(ctx context.Context, blobs Blobs, manifest *eventsv1.Blob) (entries int, _ error) {
	v, err := readVersion(ctx, blobs, manifest)
	if err != nil {
		return 0, err
	}
	key, _ := v.base.key()
	bases.Take(key)
	for range v.all() {
		entries++
	}
	return entries, nil
}
