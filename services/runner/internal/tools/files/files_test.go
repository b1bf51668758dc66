package files_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/files"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// tester is a [testing.T] or a property's.
type tester interface {
	Helper()
	Fatal(...any)
	Context() context.Context
}

func holding(t tester, contents map[string]string) *workspace.Workspace {
	t.Helper()
	ws := workspace.At(runtimetest.New(nil), nil)
	for path, content := range contents {
		if err := ws.Write(t.Context(), path, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return ws
}

// call marks an error result with a leading "!".
func call(t tester, ws *workspace.Workspace, name, args string) string {
	t.Helper()
	return callWithin(t, ws, name, args, 0)
}

func callWithin(t tester, ws *workspace.Workspace, name, args string, room int) string {
	t.Helper()
	all := slices.Concat(files.Tools(ws), files.NoteTools(ws), files.SkillTools(ws))
	result, err := all[slices.IndexFunc(all, func(t tool.Tool) bool { return t.Name == name })].Run(t.Context(), tool.Call{Args: []byte(args), Room: room})
	if err != nil {
		t.Fatal(err)
	}
	if result.IsError {
		return "!" + result.Content
	}
	return result.Content
}

func TestTools(t *testing.T) {
	t.Parallel()
	ws := holding(t, map[string]string{
		"a/windows.txt": "\uFEFFone\r\ntwo\r\ntwo\r\n", "a.bin": "two\x00", "ab/long": strings.Repeat("é", 500) + "needle" + strings.Repeat("é", 500),
	})
	for _, c := range []struct{ name, args, want string }{
		{"list_files", `{"path":"a/"}`, `^a/windows.txt\t18\n$`},
		{"list_files", `{"path":"../"}`, `^!invalid path`},
		{"read_file", `{"path":"a/windows.txt"}`, `^one\ntwo\ntwo\n$`},
		{"read_file", `{"path":"a/windows.txt","line":3}`, `^two\n$`},
		{"read_file", `{"path":"a/windows.txt","offset":9000000000000000000}`, `Nothing here`},
		{"read_file", `{"path":"a.bin"}`, `^!.*binary`},
		{"read_file", `{"path":"none"}`, `^!no such file`},
		{"search_files", `{"pattern":"^TWO$"}`, `^a/windows.txt:2: two\na/windows.txt:3: two\n\n\[Skipped 1 as not text: a.bin\]$`},
		{"search_files", `{"pattern":"(?-i)TWO"}`, `^No line matches.\n.*a.bin`},
		{"search_files", `{"pattern":"two","path":"a","offset":2}`, `^\[Nothing here: 2 lines match.\]$`},
		{"search_files", `{"pattern":"needle","path":"ab"}`, `^ab/long:1: …é{75}needleé{70}…\n$`},
		{"search_files", `{"pattern":"("}`, `^!.*missing closing`},
		{"edit_file", `{"path":"a/windows.txt","old_text":"two","new_text":"2"}`, `^!.*2 times`},
		{"edit_file", `{"path":"a/windows.txt","old_text":"six","new_text":"6"}`, `^!old_text is not in`},
		{"edit_file", `{"path":"a/windows.txt","old_text":"one\ntwo","new_text":"1\n2\ntwo"}`, `^Replaced 1`},
		{"edit_file", `{"path":"a/windows.txt","old_text":"two","new_text":"3","replace_all":true}`, `^Replaced 2`},
		{"edit_file", `{"path":"ab/long","old_text":"é","replace_all":true,"new_text":"` + strings.Repeat("x", 40_000) + `"}`, `^!.*32 MiB`},
		{"delete_file", `{"path":"a.bin"}`, `^Deleted`},
		{"delete_file", `{"path":"a.bin"}`, `^!no such file`},
		{"add_note", `{"text":" "}`, `^!text is empty`},
		{"add_note", `{"text":"` + strings.Repeat("x", 17_000) + `"}`, `^!.*replace_notes`},
	} {
		if got := call(t, ws, c.name, c.args); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s %.100s gave %.400q, want %s", c.name, c.args, got, c.want)
		}
	}
	if edited, _ := ws.Read(t.Context(), "a/windows.txt"); string(edited) != "\uFEFF1\r\n2\r\n3\r\n3\r\n" {
		t.Errorf("the edits left %q", edited)
	}
}

func TestPartsMakeUpTheFile(t *testing.T) {
	t.Parallel()
	whole := strings.Repeat("a line\n", 5000) + strings.Repeat("€", 30_000)
	ws, more := holding(t, map[string]string{"big": whole}), regexp.MustCompile(`(?s)^(.*)\n\[\d+ more bytes. Go on with offset (\d+).\]$`)
	var parts []string
	text := call(t, ws, "read_file", `{"path":"big"}`)
	for match := more.FindStringSubmatch(text); match != nil; match = more.FindStringSubmatch(text) {
		parts, text = append(parts, match[1]), call(t, ws, "read_file", `{"path":"big","offset":`+match[2]+`}`)
	}
	if len(parts) < 5 || strings.Join(parts, "")+text != whole {
		t.Errorf("%d parts do not make up the file", len(parts)+1)
	}
}

func TestBriefingIsBounded(t *testing.T) {
	t.Parallel()
	brief := func(contents map[string]string) (string, error) {
		ws := holding(t, contents)
		notes, err := files.Notes(t.Context(), ws)
		skills, skillsErr := files.SkillIndex(t.Context(), ws)
		return strings.TrimSpace(notes + skills), errors.Join(err, skillsErr)
	}
	if briefing, err := brief(map[string]string{"other": "x"}); briefing != "" || err != nil {
		t.Errorf("got %q, %v", briefing, err)
	}
	contents := map[string]string{"NOTES.md": strings.Repeat("n", 1<<20)}
	for i := range 150 {
		contents[fmt.Sprintf("skills/%d/SKILL.md", i)] = strings.Repeat("d", 5000)
	}
	briefing, err := brief(contents)
	if err != nil || len(briefing) > 128<<10 || !strings.HasSuffix(briefing, "[50 more are under skills/.]") {
		t.Errorf("got %d bytes, %v", len(briefing), err)
	}
}
