package console

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/text/plaintext"
)

// A card compares so many calls with their files, each text of so many bytes, and shows a diff of so many lines.
const comparedCalls, comparedSize, comparedLines = 20, 256 << 10, 2000

// fileChange is what a call of one of the file tools would do.
type fileChange struct {
	verb, path string
	lines      []diffLine
	// note says what the lines do not, or why there are none. fails says that the call would change nothing.
	note  string
	fails bool
}

// draftFile is a file as a call would find it. It has no content if it is over comparedSize.
type draftFile struct {
	exists  bool
	size    int64
	content string
	// changed says that an earlier call of the reply left it so, and unknown that the card cannot tell how.
	changed, unknown bool
}

func draftOf(content string) draftFile {
	return draftFile{exists: true, size: int64(len(content)), content: content}
}

// obstacle says why the file cannot be compared, if it cannot.
func (f draftFile) obstacle() string {
	switch {
	case f.unknown:
		return "What the file will hold by then is not known"
	case f.size > comparedSize:
		return "The file is too large to compare (" + byteSize(f.size) + ")"
	case !utf8.ValidString(f.content) || strings.ContainsRune(f.content, 0):
		return "The file is not UTF-8 text (" + byteSize(f.size) + ")"
	}
	return ""
}

// preview follows the calls of one reply, since each finds the files as those before it left them.
type preview struct {
	read  func(path string) (draftFile, error)
	files map[string]draftFile
	// blind names the last call so far that may change files in a way that is not shown.
	blind string
}

var fileWriters = []string{"write_file", "edit_file", "delete_file", "add_note", "replace_notes", "shell"}

func newPreview(read func(string) (draftFile, error)) *preview {
	return &preview{read: read, files: map[string]draftFile{}}
}

// fileEffect says what a call does to a file, and what it leaves.
type fileEffect func(draftFile) (fileChange, draftFile)

// effectOf gives nil unless the arguments are exactly the tool's. Of any others, the tool may read what a person would not.
func effectOf(tool string, args argument) (path string, effect fileEffect) {
	rest, all := args.cutFlag("replace_all")
	if texts, exact := args.texts("path", "content"); exact && tool == "write_file" {
		return texts[0], func(f draftFile) (fileChange, draftFile) { return previewWrite(f, texts[1]), draftOf(texts[1]) }
	} else if texts, exact := rest.texts("path", "old_text", "new_text"); exact && tool == "edit_file" {
		return texts[0], func(f draftFile) (fileChange, draftFile) { return previewEdit(f, texts[1], texts[2], all) }
	} else if texts, exact := args.texts("path"); exact && tool == "delete_file" {
		return texts[0], func(f draftFile) (fileChange, draftFile) { return previewDelete(f), draftFile{} }
	}
	return "", nil
}

// next gives nil for a call that is shown only by its arguments.
func (p *preview) next(tool string, args argument) *fileChange {
	given, effect := effectOf(tool, args)
	if effect == nil {
		if slices.Contains(fileWriters, tool) {
			p.blind = tool
		}
		return nil
	}
	path, err := workspace.Clean(given)
	if err != nil {
		return &fileChange{verb: "Names", path: given, note: "This would fail: no file can have that path.", fails: true}
	}
	before, seen := p.files[path]
	if !seen {
		if before, err = p.read(path); err != nil {
			return &fileChange{verb: "Changes", path: path, note: "The file could not be read just now, so there is no comparison."}
		}
	}
	change, after := effect(before)
	if change.path = path; len(change.lines) > comparedLines {
		change.lines, change.note = nil, "The change is too long to show line by line."
	}
	if before.changed {
		change.note = strings.TrimSpace(change.note + " This assumes that the earlier calls on this file are approved too.")
	}
	if p.blind != "" {
		change.note = strings.TrimSpace(change.note + " The earlier call of " + p.blind + " may change this file first.")
	}
	after.changed = before.changed || !change.fails
	p.files[path] = after
	return &change
}

func previewWrite(f draftFile, content string) fileChange {
	change := fileChange{verb: "Overwrites"}
	if !f.exists {
		change.verb = "Creates"
	}
	switch obstacle := f.obstacle(); {
	case obstacle != "":
		change.note = obstacle + ". All of it is replaced."
	case len(content) > comparedSize:
		change.note = "The new text is too large to compare (" + byteSize(int64(len(content))) + ")."
	case !f.exists && content == "":
		change.note = "The file will be empty."
	default:
		change.lines, change.note = diffOf(f.content, content), subtlety(f.content, content)
	}
	return change
}

// subtlety names a change that is easy to miss in a diff.
func subtlety(before, after string) string {
	switch {
	case before == after:
		return "The file already has this text."
	case withLF(before) == withLF(after):
		return `Only line ends change. \u000d is the carriage return of a Windows line end.`
	case before != "" && after != "" && strings.TrimSuffix(before, "\n") == strings.TrimSuffix(after, "\n"):
		return "Only the newline at the end of the file changes."
	}
	return ""
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// previewEdit matches as edit_file does: in the text as the model reads it, whatever the file's encoding and line ends, which stay.
func previewEdit(f draftFile, old, replacement string, all bool) (fileChange, draftFile) {
	fails := func(why string) (fileChange, draftFile) {
		return fileChange{verb: "Edits", note: "This would fail, and change nothing: " + why + ".", fails: true}, f
	}
	text := f
	if text.content = string(plaintext.Decode([]byte(f.content))); !strings.Contains(text.content, "\n") {
		text.content = strings.ReplaceAll(text.content, "\r", "\n")
	}
	before, old, replacement := withLF(text.content), withLF(old), withLF(replacement)
	count, unknown := strings.Count(before, old), draftFile{exists: true, unknown: true}
	switch obstacle := text.obstacle(); {
	case old == "":
		return fails("the text to replace is empty")
	case !f.exists:
		return fails("there is no such file")
	case obstacle != "":
		return fileChange{verb: "Edits", note: obstacle + ", so the edit may not apply."}, unknown
	case count == 0:
		return fails("the text to replace is not in the file")
	case count > 1 && !all:
		return fails(fmt.Sprintf("the text to replace is in the file %s times", grouped(count)))
	case len(before)+count*(len(replacement)-len(old)) > comparedSize:
		return fileChange{verb: "Edits", note: "The result is too large to compare. It changes " + counted(count, "place") + "."}, unknown
	}
	after := strings.ReplaceAll(before, old, replacement)
	return fileChange{verb: "Edits", lines: diffOf(before, after), note: subtlety(before, after)}, draftOf(after)
}

func previewDelete(f draftFile) fileChange {
	change := fileChange{verb: "Deletes"}
	switch obstacle := f.obstacle(); {
	case !f.exists:
		change.note, change.fails = "This would fail: there is no such file.", true
	case obstacle != "":
		change.note = obstacle + "."
	case f.content == "":
		change.note = "The file is empty."
	default:
		change.lines = diffOf(f.content, "")
	}
	return change
}

func (c *fileChange) count(class string) (lines int) {
	for _, line := range c.lines {
		if line.class == class {
			lines++
		}
	}
	return lines
}
