package files_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

var goOn = regexp.MustCompile(`(?:\n\[\d+ more bytes\. G|\[[^\n]*, or g)o on with offset (\d+)\.\]$`)

func TestPartsFitTheRoomAndMakeUpTheWhole(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("a line\n", 100) + strings.Repeat("€", 900)
	contents := map[string]string{"text": text, "skills/s/SKILL.md": text, "skills/s/more": text}
	var listing, matches string
	for i := range 200 {
		name := fmt.Sprintf("many/%03d", i)
		contents[name], listing, matches = "hit", listing+name+"\t3\n", matches+name+":1: hit\n"
	}
	ws := holding(t, contents)
	for _, c := range []struct{ name, args, want string }{
		{"read_file", `"path":"text"`, text},
		{"load_skill", `"name":"s"`, text + "\n\n[This skill's other files, in skills/s/: more]"},
		{"load_skill", `"name":"s","file":"more"`, text},
		{"list_files", `"path":"many"`, listing},
		{"search_files", `"pattern":"hit"`, matches},
	} {
		// In the smallest room no note fits, but each part still moves on.
		for _, room := range []int{9, 100, 101, 102, 1000, len(c.want) - 1, len(c.want)} {
			whole, parts := "", 0
			for offset := "0"; offset != "" && len(whole) <= len(c.want); parts++ {
				part := callWithin(t, ws, c.name, `{`+c.args+`,"offset":`+offset+`}`, room)
				if len(part) > max(room, 100) {
					t.Fatalf("%s gave %d bytes in a room of %d", c.name, len(part), room)
				}
				next := goOn.FindStringSubmatch(part)
				if next == nil {
					next = []string{"", ""}
				} else if next[1] == offset {
					t.Fatalf("%s is stuck at %s in a room of %d", c.name, offset, room)
				}
				whole, offset = whole+strings.TrimSuffix(part, next[0]), next[1]
			}
			if whole != c.want || (parts == 1) != (room == len(c.want)) {
				t.Errorf("%s in a room of %d gave %d parts of %d bytes, want %d bytes", c.name, room, parts, len(whole), len(c.want))
			}
		}
	}
}

func TestSkippedFilesTakeAShareOfTheRoom(t *testing.T) {
	t.Parallel()
	contents := map[string]string{"text": strings.Repeat(strings.Repeat("hit ", 200)+"\n", 200)}
	for i := range 500 {
		contents[fmt.Sprintf("images/%03d.png", i)] = "\x89PNG\x00hit"
	}
	ws := holding(t, contents)
	for _, room := range []int{300, 3000, 48 << 10, 0} {
		got := callWithin(t, ws, "search_files", `{"pattern":"hit"}`, room)
		if len(got) > min(cmp.Or(room, 24_000), 24_000) || !regexp.MustCompile(`(?s)^text:1: hit.*go on with.*Skipped 500 as not text: images/000.png, .*…\]$`).MatchString(got) {
			t.Errorf("a room of %d gave %d bytes: %.600s", room, len(got), got)
		}
	}
}

// The model loop saves and commits one call's clipped result while the others still read.
func TestReadsRunBesideSavedResults(t *testing.T) {
	t.Parallel()
	turn := runtimetest.New(nil)
	seed := workspace.At(turn, nil)
	if err := seed.Write(t.Context(), "skills/s/SKILL.md", []byte("hit")); err != nil {
		t.Fatal(err)
	}
	changes, err := seed.Commit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	ws := workspace.At(turn, changes.GetWorkspace())
	var readers sync.WaitGroup
	defer readers.Wait()
	for _, c := range []struct{ name, args, want string }{
		{"read_file", `{"path":"skills/s/SKILL.md"}`, "hit"},
		{"load_skill", `{"name":"s"}`, "hit"},
		{"list_files", `{"path":"skills"}`, "skills/s/SKILL.md\t3\n"},
		{"search_files", `{"pattern":"hit"}`, "skills/s/SKILL.md:1: hit\n"},
	} {
		readers.Go(func() {
			for range 50 {
				if got := call(t, ws, c.name, c.args); got != c.want {
					t.Errorf("%s gave %q", c.name, got)
				}
			}
		})
	}
	for i := range 50 {
		path := workspace.OutputPath("mission", fmt.Sprint(i))
		err := ws.Write(t.Context(), path, []byte("saved"))
		changes, commitErr := ws.Commit(t.Context())
		if err != nil || commitErr != nil || fmt.Sprint(changes.GetCreated()) != "["+path+"]" {
			t.Fatalf("got %v, %v, %v", changes, err, commitErr)
		}
	}
}
