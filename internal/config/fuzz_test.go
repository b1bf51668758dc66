package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
)

// Each mistake names its file, and a file means the same with Windows's line ends and byte-order mark.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{sample, "providers: {a b: {kind: x}}", "fetch: {allow: [10.0.0.0/8, '*.example.com', ':']}", "cors: {origins: ['https://example.com/']}"} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "houston.yaml")
	load := func(t *testing.T, text string) (*config.File, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return config.Load(path)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := load(t, text)
		if err != nil && !strings.HasPrefix(err.Error(), path+":") {
			t.Fatalf("the mistake has no place: %v", err)
		} else if err != nil || strings.ContainsAny(text, "\r\ufeff\ufffd") {
			return
		}
		if again, err := load(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")); !reflect.DeepEqual(again, file) {
			t.Fatalf("got %+v, and then %+v, %v", file, again, err)
		}
	})
}
