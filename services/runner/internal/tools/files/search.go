package files

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/houston/houston/internal/domain/workspace"
)

type searchArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
	Offset  int    `json:"offset,omitempty"`
}

const (
	maxPattern = 1000
	// maxExcerpt is how many bytes of a long line a match shows.
	maxExcerpt = 300
	// maxSkipped is how many bytes go to the names of files that were not searched.
	maxSkipped = 1000
)

func searchFiles(ctx context.Context, ws *workspace.Workspace, args searchArgs, room int) (string, error) {
	if len(args.Pattern) > maxPattern {
		return "", fmt.Errorf("the pattern is over %d bytes", maxPattern)
	}
	pattern, err := regexp.Compile("(?i)" + args.Pattern)
	if err != nil {
		return "", err
	}
	files, err := under(ctx, ws, args.Path)
	if err != nil {
		return "", err
	}
	found, offset, matches := rows{room: room}, max(args.Offset, 0), 0
	var skipped []string
search:
	for _, file := range files {
		text, err := readText(ctx, ws, file.Path)
		if errors.Is(err, errNotText) {
			skipped = append(skipped, file.Path)
		} else if err != nil && !errors.Is(err, workspace.ErrNotFound) { // An attachment may just have been erased.
			return "", err
		}
		number := 0
		for line := range strings.Lines(text) {
			if ctx.Err() != nil {
				return "", ctx.Err()
			}
			number, line = number+1, strings.TrimSuffix(line, "\n")
			match := pattern.FindStringIndex(line)
			if match == nil {
				continue
			}
			if matches++; matches > offset && !found.add(fmt.Sprintf("%s:%d: %s\n", file.Path, number, excerpt(line, match[0], min(maxExcerpt, room/3)))) {
				break search
			}
		}
	}
	if matches == 0 {
		found.add("No line matches.")
	} else if matches <= offset {
		found.add(fmt.Sprintf("[Nothing here: %d lines match.]", matches))
	}
	return found.text(func(count int) string {
		return fmt.Sprintf("[More lines match. Narrow the search, or go on with offset %d.]", offset+count)
	}, notSearched(skipped, min(maxSkipped, room/4))), nil
}

// notSearched counts the files, and names them in up to size bytes.
func notSearched(paths []string, size int) string {
	if len(paths) == 0 {
		return ""
	}
	return fmt.Sprintf("\n[Skipped %d as not text: %s]", len(paths), clip(strings.Join(paths, ", "), size))
}
