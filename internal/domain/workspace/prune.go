package workspace

import (
	"context"
	"maps"
	"slices"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// Prune stores the scope's manifest without its void entries, and without its files for which drop
// is true. If there are none, it stores nothing and returns the manifest as it is. Drop may be nil.
func Prune(ctx context.Context, blobs Blobs, layers Layers, drop func(File) bool) (manifest *eventsv1.Blob, changed bool, err error) {
	scope, needless, err := findNeedless(ctx, blobs, layers, drop)
	if err != nil {
		return nil, false, err
	}
	if len(needless) == 0 {
		return layers.Scope, false, nil
	}
	changes := listing{}
	if slices.ContainsFunc(needless, func(name string) bool { return scope.under[name].GetMissionId() != "" }) {
		changes, scope = maps.Collect(scope.all()), &version{} // The base would keep the name of an erased attachment.
	}
	for _, name := range needless {
		changes[name] = nil
	}
	_, manifest, err = scope.next(ctx, blobs, changes)
	return manifest, err == nil, err
}

// Prunable reports whether [Prune] would change the scope's manifest.
func Prunable(ctx context.Context, blobs Blobs, layers Layers, drop func(File) bool) (bool, error) {
	_, needless, err := findNeedless(ctx, blobs, layers, drop)
	return len(needless) > 0, err
}

func findNeedless(ctx context.Context, blobs Blobs, layers Layers, drop func(File) bool) (scope *version, needless []string, err error) {
	if !layers.Shared || layers.Scope == nil {
		layers.Own = nil // No entry can be void.
	}
	s, err := readStack(ctx, blobs, layers)
	if err != nil {
		return nil, nil, err
	}
	for name, file := range s.scope.all() {
		if !s.covers(name) || (exists(file) && drop != nil && drop(describe(file))) {
			needless = append(needless, name)
		}
	}
	return s.scope, needless, nil
}
