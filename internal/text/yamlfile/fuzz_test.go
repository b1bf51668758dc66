package yamlfile_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/text/yamlfile"
)

// Any file gives valid JSON, or mistakes that each name the file. JSON that is written as YAML comes back as it was.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"value: {a: [1, 2.50, true, null, 'x']}", "value: &a [*a]", "value: [!!bool yes, !!int 0x1, .inf]", "list: [a]\ncount: 3\nwait: 1d\nnamed: {a: {value: [1]}}",
		"value: [&a [x,x,x,x], &b [*a,*a,*a,*a], &c [*b,*b,*b,*b], [*c,*c,*c,*c]]", "a: 1\n---\nb: 2", "\tvalue", `{"a":[1e3,"\u00e9"],"b":{}}`, "value: {<<: {a: 1}, a: 2}",
	} {
		f.Add(seed)
	}
	type inner struct {
		Value yamlfile.JSON `yaml:"value"`
	}
	path := filepath.Join(f.TempDir(), "file.yaml")
	read := func(t *testing.T, text string) (yamlfile.JSON, error) {
		var file struct {
			Value yamlfile.JSON    `yaml:"value"`
			List  []string         `yaml:"list"`
			Count int              `yaml:"count"`
			On    bool             `yaml:"on"`
			Wait  time.Duration    `yaml:"wait"`
			Named map[string]inner `yaml:"named"`
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := yamlfile.Read(path, &file)
		if err == nil && (file.Count < 0 || file.Wait < 0) {
			t.Fatalf("got %+v", file)
		}
		return file.Value, err
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(t, text); err != nil && !strings.HasPrefix(err.Error(), path+":") {
			t.Fatalf("the mistake has no place: %v", err)
		}
		value, err := read(t, "value:\n- "+strings.TrimPrefix(text, "value: "))
		if err != nil {
			return
		} else if !json.Valid([]byte(value)) {
			t.Fatalf("%s is not JSON", value)
		}
		if again, err := read(t, "value: "+string(value)); err == nil && again != value {
			t.Fatalf("%s is read again as %s", value, again)
		}
	})
}
