// Package files gives a model the agent's workspace: its files, its notes and its skills.
//
// What these tools write is only staged. It is stored in one event with the call's result,
// so a call that was interrupted did nothing, and each tool is idempotent.
package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/houston/houston/internal/workspace"
	"github.com/houston/houston/services/runner/internal/tool"
)

// maxResult bounds, in bytes, what one call shows. It says how to get the rest.
const maxResult = 24_000

// Tools returns the tools that list, read, search, write, edit and delete files.
func Tools(ws *workspace.Workspace) []tool.Tool {
	return []tool.Tool{
		define(ws, listFiles, tool.Tool{Name: "list_files", ReadOnly: true,
			Description: "List the files of your workspace, with their sizes in bytes. The workspace is kept between missions."}),
		define(ws, readFile, tool.Tool{Name: "read_file", ReadOnly: true,
			Description: "Read a text file of your workspace. A long one comes in parts, each ending with where the next begins."}),
		define(ws, searchFiles, tool.Tool{Name: "search_files", ReadOnly: true,
			Description: "Find the lines of your workspace's text files that match a regular expression, as path:line: text."}),
		define(ws, writeFile, tool.Tool{Name: "write_file",
			Description: "Create a file in your workspace, or replace all of one. Folders are made as needed."}),
		define(ws, editFile, tool.Tool{Name: "edit_file",
			Description: "Replace a piece of a text file of your workspace. The piece must occur exactly once, unless replace_all is set."}),
		define(ws, deleteFile, tool.Tool{Name: "delete_file", Description: "Delete a file of your workspace."}),
	}
}

// define makes a tool whose every error is a known failure, since nothing was staged.
func define[Args any](ws *workspace.Workspace, run func(context.Context, *workspace.Workspace, Args) (string, error), t tool.Tool) tool.Tool {
	t.Idempotent = true
	return tool.Typed(t, func(ctx context.Context, _ tool.Call, args Args) (tool.Result, error) {
		content, err := run(ctx, ws, args)
		if err != nil {
			return tool.Errorf("%v", err), context.Cause(ctx)
		}
		return tool.Result{Content: content}, nil
	})
}

var errNotText = errors.New("not UTF-8 text")

const byteOrderMark = "\uFEFF"

// readRaw returns a text file as it is stored. Bytes that are not UTF-8 stay, so that an edit keeps them.
func readRaw(ctx context.Context, ws *workspace.Workspace, path string) (string, error) {
	data, err := ws.Read(ctx, path)
	if bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%q is %w: it is binary, or was saved as UTF-16", path, errNotText)
	}
	return string(data), err
}

// readText returns a text file as the model sees it, the same however it was saved.
func readText(ctx context.Context, ws *workspace.Workspace, path string) (string, error) {
	raw, err := readRaw(ctx, ws, path)
	return strings.ToValidUTF8(withLF(strings.TrimPrefix(raw, byteOrderMark)), "\uFFFD"), err
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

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
