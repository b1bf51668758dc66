package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/houston/houston/internal/workspace"
)

type writeArgs struct {
	Path    string `json:"path" jsonschema:"The file's path, relative to the workspace."`
	Content string `json:"content" jsonschema:"The whole text of the file."`
}

func writeFile(ctx context.Context, ws *workspace.Workspace, args writeArgs, _ int) (string, error) {
	return fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), args.Path), ws.Write(ctx, args.Path, []byte(args.Content))
}

type editArgs struct {
	Path       string `json:"path" jsonschema:"The file's path, relative to the workspace."`
	OldText    string `json:"old_text" jsonschema:"The exact text to replace."`
	NewText    string `json:"new_text" jsonschema:"What to put in its place."`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"Replace every occurrence."`
}

func editFile(ctx context.Context, ws *workspace.Workspace, args editArgs, _ int) (string, error) {
	if args.OldText == "" {
		return "", errors.New("old_text is empty; to write a whole file, use write_file")
	}
	exact, form, err := readToChange(ctx, ws, args.Path)
	if err != nil {
		return "", err
	}
	old, replacement := shown(args.OldText), shown(args.NewText)
	count := strings.Count(shown(exact), old)
	switch {
	case count == 0:
		return "", fmt.Errorf("old_text is not in %q; read the file, and copy the text exactly", args.Path)
	case count > 1 && !args.ReplaceAll:
		return "", fmt.Errorf("old_text is in %q %d times; include more of the text around it, or set replace_all", args.Path, count)
	case len(exact)+count*(len(replacement)-len(old)) > workspace.MaxFileSize:
		return "", fmt.Errorf("%q would go %w", args.Path, workspace.ErrFileSize)
	}
	edited, err := splice(exact, old, replacement)
	if err != nil {
		return "", fmt.Errorf("%q was not changed: %w", args.Path, err)
	}
	return fmt.Sprintf("Replaced %d in %s.", count, args.Path), ws.Write(ctx, args.Path, form.encode(edited))
}

type deleteArgs struct {
	Path string `json:"path" jsonschema:"The file's path, relative to the workspace."`
}

func deleteFile(ctx context.Context, ws *workspace.Workspace, args deleteArgs, _ int) (string, error) {
	return "Deleted " + args.Path + ".", ws.Remove(ctx, args.Path)
}
