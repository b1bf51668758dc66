package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/workspace"
)

const (
	maxHints = 3
	// Each line that nearMiss compares costs a pass over the file.
	maxCompared = 20
)

// withSimilar adds, to the error for a path that names no file, the paths that may have been meant.
func withSimilar(ctx context.Context, ws *workspace.Workspace, wanted string, err error) error {
	if len(wanted) > workspace.MaxPath || (!errors.Is(err, workspace.ErrNotFound) && !errors.Is(err, workspace.ErrPath)) {
		return err
	}
	files, _ := ws.List(ctx) // The error is of use without a hint too.
	files = slices.DeleteFunc(files, func(file workspace.File) bool { return likeness(wanted, file.Path) < 2.0/3 })
	if len(files) == 0 {
		return fmt.Errorf("%w\nCall list_files to see the paths", err)
	}
	slices.SortStableFunc(files, func(a, b workspace.File) int { return cmp.Compare(likeness(wanted, b.Path), likeness(wanted, a.Path)) })
	var paths []string
	for _, file := range files[:min(len(files), maxHints)] {
		paths = append(paths, strconv.Quote(file.Path))
	}
	return fmt.Errorf("%w\nIf you meant %s, call the tool again with that path", err, strings.Join(paths, " or "))
}

// likeness is how much of two files' names, from 0 to 1, is a common beginning or end.
func likeness(a, b string) float64 {
	a, b = strings.ToLower(path.Base(a)), strings.ToLower(path.Base(b))
	shorter, head, tail := min(len(a), len(b)), 0, 0
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return float64(2*(head+tail)) / float64(len(a)+len(b))
}

// nearMiss says what to do about a piece that is not in a text. Of the piece's lines, it takes the
// first that the text lacks, and shows the line that holds it but for letter case and the space around it.
func nearMiss(text, piece string, room int) string {
	lines := strings.SplitN(piece, "\n", maxCompared+1)
	lacking := slices.IndexFunc(lines[:min(len(lines), maxCompared)], func(line string) bool { return !strings.Contains(text, line) })
	if lacking >= 0 && strings.TrimSpace(lines[lacking]) != "" {
		wanted, number := strings.ToLower(strings.TrimSpace(lines[lacking])), 0
		for line := range strings.Lines(text) {
			number++
			if before, _, found := strings.Cut(strings.ToLower(line), wanted); found {
				at := len(string([]rune(line)[:utf8.RuneCountInString(before)])) // Lower case may take other bytes.
				line = excerpt(strings.TrimSuffix(line, "\n"), at, min(maxExcerpt, room/3))
				return fmt.Sprintf("Line %d is %q. Call edit_file again with old_text exactly as the file has it", number, line)
			}
		}
	}
	return "Call read_file, and copy the text exactly"
}
