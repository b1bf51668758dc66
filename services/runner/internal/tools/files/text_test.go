package files_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/services/runner/internal/tools/files"
)

func inUTF16(order binary.AppendByteOrder) func(string) string {
	return func(text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
}

var savers = map[string]func(string) string{
	"UTF-8":        func(text string) string { return text },
	"UTF-8 marked": func(text string) string { return "\uFEFF" + text },
	"UTF-16 LE":    inUTF16(binary.LittleEndian),
	"UTF-16 BE":    inUTF16(binary.BigEndian),
}

func stored(t tester, ws *workspace.Workspace, path string) string {
	t.Helper()
	data, err := ws.Read(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func edit(t tester, ws *workspace.Workspace, old, replacement string) string {
	t.Helper()
	args, _ := json.Marshal(map[string]any{"path": "f", "old_text": old, "new_text": replacement, "replace_all": true})
	return call(t, ws, "edit_file", string(args))
}

func TestEveryFormReadsAlike(t *testing.T) {
	t.Parallel()
	for name, save := range savers {
		ws := holding(t, map[string]string{
			"f": save("é😀\r\ntotal 5\r\n"), "empty": save(""), "NOTES.md": save("Be\rbrief.\r"),
			"skills/s/SKILL.md": save("---\r\ndescription: Sums é\r\n---\r\nAdd.\r\n"), "skills/s/more": save("Carry."),
		})
		notes, _ := files.Notes(t.Context(), ws)
		index, _ := files.SkillIndex(t.Context(), ws)
		for _, c := range []struct{ got, want string }{
			{call(t, ws, "read_file", `{"path":"f"}`), "é😀\ntotal 5\n"},
			{call(t, ws, "read_file", `{"path":"empty"}`), "the text is 0 bytes long.]"},
			{call(t, ws, "search_files", `{"pattern":"^total 5$"}`), "f:2: total 5\n"},
			{call(t, ws, "load_skill", `{"name":"s"}`), "Add.\n\n[This skill's other files, in skills/s/: more]"},
			{call(t, ws, "load_skill", `{"name":"s","file":"more"}`), "Carry."},
			{notes, "<notes>\nBe\nbrief.\n</notes>"},
			{index, "- s: Sums é\n"},
		} {
			if !strings.HasSuffix(c.got, c.want) {
				t.Errorf("%s gave %q, want %q", name, c.got, c.want)
			}
		}
	}
}

func TestEditsKeepUntouchedBytes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, old, replacement, want string }{
		{"a\r\nb\nc\r\n", "b", "B", "a\r\nB\nc\r\n"},
		{"a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", "A\r\nB\nC\r\n"},
		{"a\r\nb\nc\r\n", "a\r\nb", "a\r\nb\r\nnew", "a\r\nb\nnew\nc\r\n"},
		{"a\r\nb\nc\r\nd", "a\nb\nc\nd", "new\na\nc\nd\ne", "new\na\r\nc\r\nd\r\ne"},
		{"x\r\nx\nx", "x", "y\nz", "y\r\nz\r\ny\nz\ny\nz"},
		{"a\rb\r\n", "b\n", "", "a\r"},
		{"caf\xe9 5 th\xe8\n", "caf\uFFFD 5 th\uFFFD", "caf\uFFFD 6 th\uFFFD", "caf\xe9 6 th\xe8\n"},
		{"caf\xe9 th\xe8", "caf\uFFFD", "café", "café th\xe8"},
		{"\uFFFD \xe9", "\uFFFD ", "(\uFFFD) ", "(\uFFFD) \xe9"},
		{"a\rb\r", "a\nb", "a\nnew\nb", "a\rnew\rb\r"},
		{"é", "é", "è", "è"},
	} {
		ws := holding(t, map[string]string{"f": c.file})
		if said := edit(t, ws, c.old, c.replacement); stored(t, ws, "f") != c.want {
			t.Errorf("%q with %q for %q became %q, want %q: %s", c.file, c.replacement, c.old, stored(t, ws, "f"), c.want, said)
		}
	}
}

func TestChangesThatWouldLoseBytesAreRefused(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		"1 \xe9 2":              "a byte that is not UTF-8",
		"\xff\xfe1\x00\x00\xd8": "damaged UTF-16",
		"\xff\xfe1\x002":        "damaged UTF-16",
		"1\x00 \x00":            "not text",
	} {
		ws := holding(t, map[string]string{"f": file})
		if got := edit(t, ws, "1 \uFFFD 2", "3 \uFFFD 4"); got[0] != '!' || !strings.Contains(got, want) || stored(t, ws, "f") != file {
			t.Errorf("%q gave %q and became %q", file, got, stored(t, ws, "f"))
		}
	}
	ws := holding(t, map[string]string{"NOTES.md": "\xff\xfe1\x002"})
	if got := call(t, ws, "add_note", `{"text":"x"}`); got[0] != '!' || stored(t, ws, "NOTES.md") != "\xff\xfe1\x002" {
		t.Errorf("add_note gave %q", got)
	}
}

func TestNotesAreAppended(t *testing.T) {
	t.Parallel()
	for before, added := range map[string]string{
		"": "x\ny\n", "a\r": "\rx\ry\r", "caf\xe9": "\n\nx\ny\n", "  a \n": "\nx\ny\n", "a\nb\r\n": "\r\nx\r\ny\r\n", "a\r\n\r\n\r\n": "x\r\ny\r\n", "a\r\nb": "\r\n\r\nx\r\ny\r\n",
	} {
		ws := holding(t, map[string]string{"NOTES.md": before})
		if call(t, ws, "add_note", `{"text":"x\r\ny"}`); stored(t, ws, "NOTES.md") != before+added {
			t.Errorf("%q became %q", before, stored(t, ws, "NOTES.md"))
		}
	}
}

// anyFile draws a way to save text, and lines that are numbered, so that no two are alike.
func anyFile(t *rapid.T) (save func(string) string, lines []string) {
	form := rapid.SampledFrom([]string{"UTF-8", "UTF-8 marked", "UTF-16 LE", "UTF-16 BE"}).Draw(t, "form")
	pieces := []string{"a", " ", "é", "è", "😀", "\u2028", "\uFEFF", "\uFFFD", "\ra"}
	if strings.HasPrefix(form, "UTF-8") {
		pieces = append(pieces, "\xe9", "\xff", "\xc3")
	}
	for i := range rapid.IntRange(1, 6).Draw(t, "lines") {
		text := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "text")
		lines = append(lines, fmt.Sprintf("<%d>", i)+strings.Join(text, "")+rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending"))
	}
	return savers[form], lines
}

func TestAnEditOfSomeLinesKeepsAllElse(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		save, lines := anyFile(t)
		ws := holding(t, map[string]string{"f": save(strings.Join(lines, ""))})
		seen := slices.Collect(strings.Lines(call(t, ws, "read_file", `{"path":"f"}`)))
		from := rapid.IntRange(0, len(lines)-1).Draw(t, "from")
		to := rapid.IntRange(from+1, len(lines)).Draw(t, "to")
		old, deleting := strings.Join(seen[from:to], ""), rapid.Bool().Draw(t, "deleting")
		for i := from; i < to; i++ {
			switch {
			case !rapid.Bool().Draw(t, "touched"):
			case deleting:
				lines[i], seen[i] = "", ""
			default:
				lines[i], seen[i] = strings.Replace(lines[i], ">", "ü>", 1), strings.Replace(seen[i], ">", "ü>", 1)
			}
		}
		said := edit(t, ws, old, strings.Join(seen[from:to], ""))
		if got, want := stored(t, ws, "f"), save(strings.Join(lines, "")); got != want {
			t.Fatalf("got %q, want %q: %s", got, want, said)
		}
	})
}

func TestAnyEditReadsBackOrChangesNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		save, lines := anyFile(t)
		file := save("^" + strings.Join(lines, ""))
		ws := holding(t, map[string]string{"f": file})
		seen := []rune(call(t, ws, "read_file", `{"path":"f"}`))
		from := rapid.IntRange(1, len(seen)-1).Draw(t, "from")
		old := string(seen[from:rapid.IntRange(from+1, len(seen)).Draw(t, "to")])
		replacement := rapid.StringOfN(rapid.RuneFrom([]rune("aéè😀\n\uFFFD")), 0, 6, -1).Draw(t, "replacement")
		want := strings.ReplaceAll(string(seen), old, replacement)
		if strings.Contains(want, "\r\n") || strings.Contains(want, "\r") && !strings.Contains(want, "\n") {
			t.Skip("the edit made a line ending of a stray CR")
		}
		if said := edit(t, ws, old, replacement); said[0] == '!' {
			if !strings.Contains(old, "\uFFFD") || !strings.Contains(replacement, "\uFFFD") || stored(t, ws, "f") != file {
				t.Fatalf("refused with %q, leaving %q", said, stored(t, ws, "f"))
			}
		} else if got := call(t, ws, "read_file", `{"path":"f"}`); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestANoteIsAddedInTheFilesForm(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		save, lines := anyFile(t)
		text, added := strings.Join(lines, ""), "\né\n😀\n"
		if strings.HasSuffix(text, "\r\n") {
			added = "\r\né\r\n😀\r\n"
		}
		ws := holding(t, map[string]string{"NOTES.md": save(text)})
		if said := call(t, ws, "add_note", `{"text":"é\n😀"}`); stored(t, ws, "NOTES.md") != save(text+added) {
			t.Fatalf("got %q: %s", stored(t, ws, "NOTES.md"), said)
		}
	})
}
