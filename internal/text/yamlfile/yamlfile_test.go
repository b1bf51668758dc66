package yamlfile_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/houston/houston/internal/text/yamlfile"
)

type agent struct {
	Name  string `yaml:"name" required:"true"`
	Steps int    `yaml:"steps" default:"10"`
	Shell bool   `yaml:"shell"`
}

type team struct {
	Agents []agent `yaml:"agents"`
}

// read returns the error's text with the file's path shortened to F.
func read(t *testing.T, text string) (got team, mistakes string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "agents.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := yamlfile.Read(path, &got); err != nil {
		mistakes = strings.ReplaceAll(err.Error(), path, "F")
	}
	return got, mistakes
}

func TestDefaultsAnchorsAndMerges(t *testing.T) {
	t.Parallel()
	got, mistakes := read(t, `agents:
  - &first {name: a, shell: True}
  - *first
  - &second {<<: *first, name: b, steps: 3}
  - {<<: [*second, *first], shell: false}
`)
	want := []agent{{"a", 10, true}, {"a", 10, true}, {"b", 3, true}, {"b", 3, false}}
	if mistakes != "" || !reflect.DeepEqual(got.Agents, want) {
		t.Errorf("got %+v %s, want %+v", got, mistakes, want)
	}
}

func TestAllMistakesComeAtOnceInOrder(t *testing.T) {
	t.Parallel()
	_, got := read(t, "agents:\n  - steps: 1\n  - name: b\n    shell: maybe\n  - c\n")
	want := `F:2: agents.name: missing; add it
F:4: agents.shell: "maybe" is not known; write one of true, false
F:5: agents: expected lines of key: value; the keys here are name, steps, shell`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestRefusedFiles(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, want string }{
		{"a: b: c", "F:1: not valid YAML"},
		{"\n\nagents: [a, b\nother: c\n", "F:3: not valid YAML"},
		{"agents: []\n---\nagents: []\n", "F:2: a second document"},
		{"agents: [{name: caf\xe9 au lait}]", "save the file as plain text in UTF-8"},
		{"```yaml\nagents: []\n```\n", "remove any ``` line"},
		{"agents:\n  - name:\u00a0a\n    steps: 1\n", "not a no-break one"},
		{"agents: *all", "put text that begins with * in quotes"},
		{"&self {<<: *self}", "F:1: the file expands to over"},
		{"\"a\\e[2J\": 1", `F:1: a\x1b[2J: unknown key`},
		{"agents: [" + strings.Repeat("x,", 25) + "]", "\nand 5 more"},
		{strings.Repeat("#", 5<<20), "F: the file is over 4 MiB"},
	} {
		if _, got := read(t, c.text); !strings.Contains(got, c.want) {
			t.Errorf("%.40q: got %q, want %q in it", c.text, got, c.want)
		}
	}
}

func TestAValueAsJSON(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"{z: 1.50, a: [True, ~, '7', 2030-01-01, no, <b>], 1: {}}": `{"z":1.50,"a":[true,null,"7","2030-01-01","no","<b>"],"1":{}}`,
		"{b: &b {n: 123456789012345678901234}, a: {<<: *b, m: 1}}": `{"b":{"n":123456789012345678901234},"a":{"m":1,"n":123456789012345678901234}}`,
		`'{"a": 1}'`:           `{"a": 1}`,
		"{a: 0x10}":            `:1: value.a: "0x10" is no number in JSON`,
		"{a: 1, a: 2}":         "already given",
		"&loop [*loop, *loop]": "too deeply nested",
	} {
		path := filepath.Join(t.TempDir(), "value.yaml")
		if err := os.WriteFile(path, []byte("value: "+text), 0o600); err != nil {
			t.Fatal(err)
		}
		var file struct {
			Value yamlfile.JSON `yaml:"value"`
		}
		if _, err := yamlfile.Read(path, &file); (err == nil && string(file.Value) != want) || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %.200s, %v", text, file.Value, err)
		}
	}
}
