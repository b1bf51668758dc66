package console

import (
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// diffLine is a line of a text that changes, or a gap between the parts that are shown. Its class is same, removed, added or gap.
type diffLine struct {
	class, text string
	// from and to bound the bytes in which it differs from its counterpart, if it has one.
	from, to int
}

var diffClasses = map[udiff.OpKind]string{udiff.Equal: "same", udiff.Delete: "removed", udiff.Insert: "added"}

// diffOf gives the lines that differ, with three around them. It gives none for equal texts.
func diffOf(before, after string) (lines []diffLine) {
	// A last line that is unfinished is remarked on only where that is part of the change.
	unfinished := func(text string) bool { return text != "" && !strings.HasSuffix(text, "\n") }
	if unfinished(before) && unfinished(after) {
		before, after = before+"\n", after+"\n"
	}
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines) // Its own edits fit.
	for i, hunk := range unified.Hunks {
		if i > 0 || hunk.FromLine > 1 {
			lines = append(lines, diffLine{class: "gap", text: "Line " + grouped(hunk.FromLine)})
		}
		for _, line := range hunk.Lines {
			lines = append(lines, diffLine{class: diffClasses[line.Kind], text: revealed(strings.TrimSuffix(line.Content, "\n"))})
			if unfinished(line.Content) && before != "" && after != "" {
				lines = append(lines, diffLine{class: "gap", text: "No newline at the end"})
			}
		}
	}
	pairLines(lines)
	return lines
}

// pairLines marks what differs within lines, where as many are added as were just removed.
func pairLines(lines []diffLine) {
	run := func(from int, class string) (length int) {
		for from+length < len(lines) && lines[from+length].class == class {
			length++
		}
		return length
	}
	for at := 0; at < len(lines); at++ {
		removed := run(at, "removed")
		if removed > 0 && run(at+removed, "added") == removed {
			for i := at; i < at+removed; i++ {
				markDifference(&lines[i], &lines[i+removed])
			}
		}
		at += removed
	}
}

func markDifference(a, b *diffLine) {
	head, tail, shorter := 0, 0, min(len(a.text), len(b.text))
	for head < shorter && a.text[head] == b.text[head] {
		head++
	}
	for head > 0 && head < len(a.text) && !utf8.RuneStart(a.text[head]) {
		head--
	}
	for head+tail < shorter && a.text[len(a.text)-1-tail] == b.text[len(b.text)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(a.text[len(a.text)-tail]) {
		tail--
	}
	if 3*(head+tail) >= shorter { // Lines that share less are different ones.
		a.from, a.to, b.from, b.to = head, len(a.text)-tail, head, len(b.text)-tail
	}
}
