// Package files gives a model the agent's workspace: its files, its notes and its skills.
//
// What these tools write is only staged. It is stored in one event with the call's result,
// so a call that was interrupted did nothing, and each tool is idempotent.
package files

import (
	"cmp"
	"context"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// Tools returns the tools that list, read, search, write, edit and delete files.
func Tools(ws *workspace.Workspace) []tool.Tool {
	return []tool.Tool{
		define(ws, listFiles, tool.Tool{Name: "list_files", ReadOnly: true,
			Description: "List the files of the workspace, with their sizes."}),
		defineResult(ws, readFile, tool.Tool{Name: "read_file", ReadOnly: true,
			Description: "Read a text file, image or PDF by its relative path. The offset is in bytes."}),
		define(ws, searchFiles, tool.Tool{Name: "search_files", ReadOnly: true,
			Description: `Search the contents of files for a regular expression, ignoring case. Use path "." for all files.`}),
		define(ws, writeFile, tool.Tool{Name: "write_file",
			Description: "Create or overwrite a file. Files outlast the mission."}),
		define(ws, editFile, tool.Tool{Name: "edit_file",
			Description: "Replace old_text with new_text in the file at a relative path. It must occur once, unless replace_all is true."}),
		define(ws, deleteFile, tool.Tool{Name: "delete_file", Description: "Delete a file."}),
	}
}

// define is defineResult for a tool that gives only text.
func define[Args any](ws *workspace.Workspace, run func(context.Context, *workspace.Workspace, Args, int) (string, error), t tool.Tool) tool.Tool {
	return defineResult(ws, func(ctx context.Context, ws *workspace.Workspace, args Args, room int) (tool.Result, error) {
		content, err := run(ctx, ws, args, room)
		return tool.Result{Content: content}, err
	}, t)
}

// defineResult makes a tool whose every error is a known failure, since nothing was staged.
// It tells run how many bytes its result has room for.
func defineResult[Args any](ws *workspace.Workspace, run func(context.Context, *workspace.Workspace, Args, int) (tool.Result, error), t tool.Tool) tool.Tool {
	t.Idempotent = true
	return tool.Typed(t, func(ctx context.Context, call tool.Call, args Args) (tool.Result, error) {
		result, err := run(ctx, ws, args, min(cmp.Or(call.Room, maxResult), maxResult))
		if err != nil {
			return tool.Errorf("%v", err), context.Cause(ctx)
		}
		return result, nil
	})
}
