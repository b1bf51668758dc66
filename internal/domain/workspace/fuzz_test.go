package workspace_test

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/houston/houston/internal/domain/workspace"
)

func FuzzClean(f *testing.F) {
	for _, seed := range []string{"a/b.txt", "./a//b/.", "a/../b", "/a", `a\b`, "a/", ".", "é\u0085", "..a/..."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		clean, err := workspace.Clean(name)
		if err != nil {
			if !errors.Is(err, workspace.ErrPath) {
				t.Fatal(err)
			}
			return
		}
		if again, err := workspace.Clean(clean); again != clean || !fs.ValidPath(clean) || !filepath.IsLocal(clean) || filepath.Join("/w", name) != "/w/"+clean {
			t.Fatalf("got %q, and then %q, %v", clean, again, err)
		}
	})
}

func FuzzManifest(f *testing.F) {
	store := newMemory()
	ws := workspace.At(store, nil)
	fill(f, ws, 3)
	sound, err := store.GetBlob(f.Context(), commit(f, ws).GetWorkspace())
	must(f, err)
	f.Add(sound)
	f.Add(bytes.Replace(sound, []byte("reports/"), []byte("../../a/"), 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		store := newMemory()
		manifest, err := store.PutBlob(t.Context(), data)
		must(t, err)
		files, _ := workspace.At(store, manifest).List(t.Context())
		for _, file := range files {
			if !filepath.IsLocal(file.Path) {
				t.Fatalf("it lists %q", file.Path)
			}
		}
	})
}
