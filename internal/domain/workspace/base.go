package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/houston/houston/internal/gen/workspacev1"
	"github.com/houston/houston/internal/ops/recent"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// A process keeps the bases that it has used lately, and the trees that two of them make. They are found by their
// hashes, and only through a manifest that was just read from the store, so none is stale or stands for erased files.
var (
	bases = recent.New[baseKey, base](32 << 20)
	roots = recent.New[rootKey, *tree](32 << 20)
)

// decodedEntry is about what an entry takes in memory beyond its stored bytes.
const decodedEntry = 500

// baseKey is empty for no base.
type baseKey string

type rootKey struct {
	own, scope baseKey
	shared     bool
}

// base is a manifest that others differ from, read. It never changes.
type base struct {
	blob  *eventsv1.Blob
	files listing
	// paths are all of them, in order, and gone those of deleted files.
	paths, gone []string
}

// key is not unique if the store gives no hashes, as one in a test may not.
func (b base) key() (_ baseKey, unique bool) {
	var key []byte
	for _, chunk := range b.blob.GetChunks() {
		if len(chunk.GetSha256()) != sha256.Size {
			return "", false
		}
		key = append(binary.BigEndian.AppendUint64(key, chunk.GetPosition()), chunk.GetSha256()...)
	}
	return baseKey(key), true
}

func (b base) memory() int { return int(b.blob.GetSize()) + len(b.files)*decodedEntry }

func newBase(blob *eventsv1.Blob, files []*workspacev1.File) base {
	b := base{blob: blob, files: make(listing, len(files)), paths: make([]string, len(files))}
	for i, file := range files {
		if b.files[file.GetPath()], b.paths[i] = file, file.GetPath(); file.GetGone() {
			b.gone = append(b.gone, file.GetPath())
		}
	}
	slices.Sort(b.paths)
	if key, unique := b.key(); unique {
		bases.Put(key, b, b.memory())
	}
	return b
}

func readBase(ctx context.Context, blobs Blobs, blob *eventsv1.Blob) (base, error) {
	if blob == nil {
		return base{}, nil
	} else if key, unique := (base{blob: blob}).key(); unique {
		if kept, found := bases.Get(key); found {
			return kept, nil
		}
	}
	manifest, err := readManifest(ctx, blobs, blob)
	if err != nil {
		return base{}, err
	}
	return newBase(blob, manifest.GetFiles()), nil
}

func writeBase(ctx context.Context, blobs Blobs, files overlay) (base, error) {
	entries := slices.SortedFunc(maps.Values(maps.Collect(files.all())), byPath)
	blob, err := writeManifest(ctx, blobs, &workspacev1.Manifest{Files: entries})
	if err != nil {
		return base{}, err
	}
	return newBase(blob, entries), nil
}

func byPath(a, b *workspacev1.File) int { return strings.Compare(a.GetPath(), b.GetPath()) }

// below returns the paths in a folder, at any depth.
func (b base) below(folder string) []string {
	first, _ := slices.BinarySearch(b.paths, folder+"/")
	end, _ := slices.BinarySearch(b.paths, folder+string('/'+1))
	return b.paths[first:end]
}

// root returns the tree that the two layers' bases make, which is shared. It is nil if they clash.
func (s *stack) root() *tree {
	own, ownUnique := s.own.base.key()
	scope, scopeUnique := s.scope.base.key()
	key, keep := rootKey{own, scope, s.shared}, ownUnique && scopeUnique && own+scope != ""
	if keep {
		if root, found := roots.Get(key); found {
			return root
		}
	}
	root, clashes := (&stack{own: s.own.base.version(), scope: s.scope.base.version(), shared: s.shared}).mergeAll()
	if clashes {
		root = nil
	}
	if keep {
		roots.Put(key, root, s.own.base.memory()+s.scope.base.memory())
	}
	return root
}

// version is the one that does not differ from the base.
func (b base) version() *version {
	return &version{base: b, overlay: overlay{under: b.files, changes: listing{}}}
}
