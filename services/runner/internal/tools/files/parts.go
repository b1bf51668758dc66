package files

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxResult bounds, in bytes, what one call shows, however large the model's window.
const maxResult = 24_000

// part is as much of a text, from an offset, as there is room for beside the note on how to go on,
// and at least one character. It ends with a line if it can.
func part(text string, offset, room int) string {
	start := boundary(text, max(offset, 0))
	if start == len(text) {
		return fmt.Sprintf("[Nothing here: the text is %d bytes long.]", len(text))
	}
	const note = "\n[%d more bytes. Go on with offset %d.]"
	_, first := utf8.DecodeRuneInString(text[start:])
	if len(text)-start <= max(room, first) {
		return text[start:]
	}
	size := max(room-len(fmt.Sprintf(note, len(text), len(text))), first)
	end := boundary(text, start+size)
	if last := strings.LastIndexByte(text[start:end], '\n'); last > size/2 {
		end = start + last + 1
	}
	return text[start:end] + fmt.Sprintf(note, len(text)-end, end)
}

// rows gathers the lines of a listing until they overflow the room.
type rows struct {
	room, size int
	lines      []string
}

// add reports whether more lines are wanted. A second one always is, to tell whether there are more.
func (r *rows) add(line string) bool {
	r.lines, r.size = append(r.lines, line), r.size+len(line)
	return r.size <= r.room || len(r.lines) == 1
}

// text is the lines that fit, and at least one, then the note on any that are left, then the footer.
func (r *rows) text(more func(count int) string, footer string) string {
	count, size, note := len(r.lines), r.size, ""
	for count > 1 && size+len(note)+len(footer) > r.room {
		count--
		size, note = size-len(r.lines[count]), more(count)
	}
	return strings.Join(r.lines[:count], "") + note + footer
}

// boundary moves an offset back to the start of a character, or to the end of the text.
func boundary(text string, offset int) int {
	if offset >= len(text) {
		return len(text)
	}
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

// clip returns at most size bytes of a text, and a mark if there was more.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return text[:boundary(text, size)] + "…"
}

// excerpt is about size bytes of a line, around an offset.
func excerpt(line string, offset, size int) string {
	if len(line) > size && offset > size/2 {
		line = "…" + line[boundary(line, offset-size/2):]
	}
	return clip(line, size)
}
