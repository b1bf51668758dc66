package files

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

var errWouldLoseBytes = errors.New("a \uFFFD in old_text stands for a byte that is not UTF-8, which new_text would overwrite with that sign; " +
	"edit the text before it and the text after it separately, or write the character that it should be")

// splice replaces each occurrence of old in an exact text. Old and replacement are as the model
// sees text, so what they have in common is taken from the file and not from them.
func splice(exact, old, replacement string) (string, error) {
	changes := compareLines(old, replacement)
	var edited strings.Builder
	// lineEnd only moves forward, so that many matches on one long line cost no more than the line.
	done, lineEnd, ending := 0, 0, "\n"
	for rest := shown(exact); ; {
		before, after, found := strings.Cut(rest, old)
		if !found {
			return edited.String() + exact[done:], nil
		}
		start := done + exactLength(exact[done:], len(before))
		end := start + exactLength(exact[start:], len(old))
		if end > lineEnd {
			lineEnd = len(exact)
			if next := strings.IndexByte(exact[end-1:], '\n'); next >= 0 {
				lineEnd = end + next
			}
			ending = lastEnding(exact[:lineEnd])
		}
		edited.WriteString(exact[done:start])
		if err := rewrite(&edited, exact[start:end], changes, ending); err != nil {
			return "", err
		}
		done, rest = end, after
	}
}

// A lineChange makes one line of a replacement: it keeps the old line numbered from, except that
// text stands between the shown offsets cut and resume. A new line keeps nothing.
type lineChange struct {
	from, cut, resume int
	text              string
	isNew             bool
}

// compareLines pairs each line of a replacement with an equal old line, and the others in order.
func compareLines(old, replacement string) []lineChange {
	oldLines := slices.Collect(strings.Lines(old))
	numbers, kept := map[string][]int{}, make([]bool, len(oldLines))
	for number, line := range oldLines {
		numbers[line] = append(numbers[line], number)
	}
	var changes []lineChange
	for line := range strings.Lines(replacement) {
		change := lineChange{text: line, isNew: true}
		if equal := numbers[line]; len(equal) > 0 {
			change, kept[equal[0]], numbers[line] = lineChange{from: equal[0]}, true, equal[1:]
		}
		changes = append(changes, change)
	}
	next := 0
	for i, change := range changes {
		for next < len(kept) && kept[next] {
			next++
		}
		if change.isNew && next < len(kept) {
			changes[i], kept[next] = compareLine(next, oldLines[next], change.text), true
		}
	}
	return changes
}

// compareLine keeps what two lines begin and end with.
func compareLine(number int, old, line string) lineChange {
	cut := 0
	for cut < min(len(old), len(line)) && old[cut] == line[cut] {
		cut++
	}
	cut = boundary(old, cut)
	resume, end := len(old), len(line)
	for resume > cut && end > cut {
		last, size := utf8.DecodeLastRuneInString(old[:resume])
		if !strings.HasSuffix(line[:end], string(last)) {
			break
		}
		resume, end = resume-size, end-size
	}
	return lineChange{from: number, cut: cut, resume: resume, text: line[cut:end]}
}

// rewrite writes what becomes of one occurrence. Ending is for the lines that it gains.
func rewrite(to *strings.Builder, occurrence string, changes []lineChange, ending string) error {
	lines, valid := strings.SplitAfter(occurrence, "\n"), utf8.ValidString(occurrence)
	for _, change := range changes {
		if !valid && strings.Contains(change.text, "\uFFFD") {
			return errWouldLoseBytes
		}
		var line string
		if !change.isNew {
			line = lines[change.from]
		}
		to.WriteString(line[:exactLength(line, change.cut)])
		to.WriteString(strings.ReplaceAll(change.text, "\n", ending))
		to.WriteString(line[exactLength(line, change.resume):])
	}
	return nil
}
