package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/houston/houston/internal/workspace"
)

type listArgs struct {
	Path   string `json:"path,omitempty" jsonschema:"A folder. The default is the whole workspace."`
	Offset int    `json:"offset,omitempty" jsonschema:"How many files to skip."`
}

func listFiles(ctx context.Context, ws *workspace.Workspace, args listArgs) (string, error) {
	files, err := under(ctx, ws, args.Path)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for i := max(args.Offset, 0); i < len(files); i++ {
		if text.Len() > maxResult {
			fmt.Fprintf(&text, "[%d more. Name a folder, or go on with offset %d.]", len(files)-i, i)
			break
		}
		fmt.Fprintf(&text, "%s\t%d\n", files[i].Path, files[i].Size)
	}
	return cmp.Or(text.String(), "No files."), nil
}

// under returns the files in a folder at any depth, or the one file of that name.
func under(ctx context.Context, ws *workspace.Workspace, folder string) ([]workspace.File, error) {
	files, err := ws.List(ctx)
	if folder = strings.TrimRight(folder, "/"); err != nil || folder == "" || folder == "." {
		return files, err
	}
	if folder, err = workspace.Clean(folder); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(files, func(file workspace.File) bool { return !strings.HasPrefix(file.Path+"/", folder+"/") }), nil
}

type readArgs struct {
	Path   string `json:"path" jsonschema:"The file's path, relative to the workspace."`
	Line   int    `json:"line,omitempty" jsonschema:"The line to begin at, from 1."`
	Offset int    `json:"offset,omitempty" jsonschema:"The byte to begin at, as an earlier part gave it. It overrides line."`
}

func readFile(ctx context.Context, ws *workspace.Workspace, args readArgs) (string, error) {
	text, err := readText(ctx, ws, args.Path)
	if err != nil {
		return "", err
	}
	if args.Offset <= 0 {
		args.Offset = lineOffset(text, args.Line)
	}
	return part(text, args.Offset), nil
}

func lineOffset(text string, line int) (offset int) {
	for skipped := range strings.Lines(text) {
		if line <= 1 {
			break
		}
		offset, line = offset+len(skipped), line-1
	}
	return offset
}

// part is as much of a text, from an offset, as one result holds. It ends with a line if it can.
func part(text string, offset int) string {
	start := boundary(text, max(offset, 0))
	if start == len(text) {
		return fmt.Sprintf("[Nothing here: the text is %d bytes long.]", len(text))
	}
	end := boundary(text, start+maxResult)
	if end == len(text) {
		return text[start:]
	}
	if last := strings.LastIndexByte(text[start:end], '\n'); last > maxResult/2 {
		end = start + last + 1
	}
	return fmt.Sprintf("%s\n[%d more bytes. Go on with offset %d.]", text[start:end], len(text)-end, end)
}

type searchArgs struct {
	Pattern string `json:"pattern" jsonschema:"A regular expression in RE2 syntax. Letter case is ignored unless it begins with (?-i)."`
	Path    string `json:"path,omitempty" jsonschema:"A folder or a file. The default is the whole workspace."`
}

const (
	maxPattern = 1000
	// excerpt is how many bytes of a long line a match shows.
	excerpt = 300
)

func searchFiles(ctx context.Context, ws *workspace.Workspace, args searchArgs) (string, error) {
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
	var found strings.Builder
	for _, file := range files {
		text, err := readText(ctx, ws, file.Path)
		if err != nil && !errors.Is(err, errNotText) {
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
			if found.Len() > maxResult {
				return found.String() + "[More lines match. Narrow the pattern or the path.]", nil
			}
			if len(line) > excerpt && match[0] > excerpt/2 {
				line = "…" + line[boundary(line, match[0]-excerpt/2):]
			}
			fmt.Fprintf(&found, "%s:%d: %s\n", file.Path, number, clip(line, excerpt))
		}
	}
	return cmp.Or(found.String(), "No line matches."), nil
}
