package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

const (
	notesPath = "NOTES.md"
	// maxNotes is in bytes. The prompt of each mission of the scope holds the notes.
	maxNotes = 16 << 10
)

// NoteTools returns the tools with which an agent keeps notes for the scope's later missions.
func NoteTools(ws *workspace.Workspace) []tool.Tool {
	return []tool.Tool{
		define(ws, addNote, tool.Tool{Name: "add_note",
			Description: "Note a lasting preference or decision for later missions."}),
		define(ws, replaceNotes, tool.Tool{Name: "replace_notes",
			Description: "Replace all of your notes."}),
	}
}

// Notes returns the agent's notes for its prompt, or "" if it has none.
func Notes(ctx context.Context, ws *workspace.Workspace) (string, error) {
	notes, err := readText(ctx, ws, notesPath)
	if errors.Is(err, errNotText) {
		notes = "[" + err.Error() + "]"
	} else if err != nil && !errors.Is(err, workspace.ErrNotFound) {
		return "", err
	}
	if notes = strings.TrimSpace(notes); notes != "" {
		notes = "Your notes from earlier missions (" + notesPath + "):\n<notes>\n" + clip(notes, maxNotes) + "\n</notes>"
	}
	return notes, nil
}

type noteArgs struct {
	Text string `json:"text"`
}

// addNote appends a paragraph, in the file's own form, and changes no byte that is there.
func addNote(ctx context.Context, ws *workspace.Workspace, args noteArgs, _ int) (string, error) {
	exact, form, err := readToChange(ctx, ws, notesPath)
	if err != nil && !errors.Is(err, workspace.ErrNotFound) {
		return "", err
	}
	notes, added := shown(exact), strings.TrimSpace(shown(args.Text))+"\n"
	switch {
	case added == "\n":
		return "", errors.New("text is empty, so there is nothing to add")
	case notes == "" || strings.HasSuffix(notes, "\n\n"):
	case strings.HasSuffix(notes, "\n"):
		added = "\n" + added
	default:
		added = "\n\n" + added
	}
	return saveNotes(ctx, ws, exact+strings.ReplaceAll(added, "\n", lastEnding(exact)), form)
}

func replaceNotes(ctx context.Context, ws *workspace.Workspace, args noteArgs, _ int) (string, error) {
	return saveNotes(ctx, ws, strings.TrimSpace(args.Text)+"\n", forms[0])
}

// saveNotes measures the notes as a prompt holds them, so their form takes none of the room.
func saveNotes(ctx context.Context, ws *workspace.Workspace, exact string, form form) (string, error) {
	size := len(strings.TrimSpace(shown(exact)) + "\n")
	if size > maxNotes {
		return "", fmt.Errorf("the notes would be %d bytes, over their limit of %d; shorten them with replace_notes", size, maxNotes)
	}
	return fmt.Sprintf("Saved. The notes use %d of %d bytes.", size, maxNotes), ws.Write(ctx, notesPath, form.encode(exact))
}
