package workspace_test

import (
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
