package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/houston/houston/internal/domain/workspace"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func writeFile(ctx context.Context, ws *workspace.Workspace, args writeArgs, _ int) (string, error) {
	return fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), args.Path), ws.Write(ctx, args.Path, []byte(args.Content))
}

type editArgs struct {
	Path       string `json:"path"`
	OldText    string `json:"old_text"`
	NewText    string `json:"new_text"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

func editFile(ctx context.Context, ws *workspace.Workspace, args editArgs, room int) (string, error) {
	if args.OldText == "" {
		return "", errors.New("old_text is empty; to write a whole file, use write_file")
	}
	exact, form, err := readToChange(ctx, ws, args.Path)
	if err != nil {
		return "", withSimilar(ctx, ws, args.Path, err)
	}
	text, old, replacement := shown(exact), shown(args.OldText), shown(args.NewText)
	count := strings.Count(text, old)
	switch {
	case count == 0:
		return "", fmt.Errorf("old_text is not in %q. %s", args.Path, nearMiss(text, old, room))
	case count > 1 && !args.ReplaceAll:
		return "", fmt.Errorf("old_text is in %q %d times. Call edit_file again with more of the text around it, or with replace_all true to change them all", args.Path, count)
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
	Path string `json:"path"`
}

func deleteFile(ctx context.Context, ws *workspace.Workspace, args deleteArgs, _ int) (string, error) {
	return "Deleted " + args.Path + ".", ws.Remove(ctx, args.Path)
}
