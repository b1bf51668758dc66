package files

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/services/runner/internal/media"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

type listArgs struct {
	Path   string `json:"path,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

func listFiles(ctx context.Context, ws *workspace.Workspace, args listArgs, room int) (string, error) {
	files, err := under(ctx, ws, args.Path)
	if err != nil {
		return "", err
	}
	listed, offset := rows{room: room}, min(max(args.Offset, 0), len(files))
	for _, file := range files[offset:] {
		if !listed.add(fmt.Sprintf("%s\t%d\n", file.Path, file.Size)) {
			break
		}
	}
	return cmp.Or(listed.text(func(count int) string {
		return fmt.Sprintf("[%d more. Name a folder, or go on with offset %d.]", len(files)-offset-count, offset+count)
	}, ""), "No files."), nil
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
	Path   string `json:"path"`
	Line   int    `json:"line,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

// readFile gives an image or a PDF as it is. Asked for a later part of a PDF, it gives that of its text.
func readFile(ctx context.Context, ws *workspace.Workspace, args readArgs, room int) (tool.Result, error) {
	data, err := ws.Read(ctx, args.Path)
	if err != nil {
		return tool.Result{}, withSimilar(ctx, ws, args.Path, err)
	}
	var text string
	switch {
	case media.TypeOf(data) == media.PDF && (args.Offset > 0 || args.Line > 1):
		if text, err = media.PDFText(ctx, data); err != nil {
			err = fmt.Errorf("the PDF %q could not be read: %w", args.Path, err)
		}
	case media.Showable(data):
		return tool.Result{Content: fmt.Sprintf("[%d bytes of %s]", len(data), media.TypeOf(data)), Files: []tool.File{{Path: args.Path, Data: data}}}, nil
	default:
		text, err = Text(args.Path, data)
	}
	if err != nil {
		return tool.Result{}, err
	}
	if args.Offset <= 0 {
		args.Offset = lineOffset(text, args.Line)
	}
	return tool.Result{Content: part(text, args.Offset, room)}, nil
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
