package console

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// diffLine is a line of a text that changes, or a gap between the parts that are shown. Its class is same, removed, added or gap.
type diffLine struct{ class, text string }

var diffClasses = map[udiff.OpKind]string{udiff.Equal: "same", udiff.Delete: "removed", udiff.Insert: "added"}

// diffOf gives the lines that differ, with three around them. It gives none for equal texts.
func diffOf(before, after string) (lines []diffLine) {
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines) // Its own edits fit.
	for i, hunk := range unified.Hunks {
		if i > 0 || hunk.FromLine > 1 {
			lines = append(lines, diffLine{"gap", "Line " + grouped(hunk.FromLine)})
		}
		for _, line := range hunk.Lines {
			lines = append(lines, diffLine{diffClasses[line.Kind], revealed(strings.TrimSuffix(line.Content, "\n"))})
		}
	}
	return lines
}
