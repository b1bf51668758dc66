package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/houston/houston/internal/workspace"
	"github.com/houston/houston/services/runner/internal/tool"
)

const (
	notesPath = "NOTES.md"
	// maxNotes is in bytes. Every mission's prompt holds the notes.
	maxNotes = 16 << 10
)

// NoteTools returns the tools with which an agent keeps notes for its later missions.
func NoteTools(ws *workspace.Workspace) []tool.Tool {
	return []tool.Tool{
		define(ws, addNote, tool.Tool{Name: "add_note",
			Description: "Add to your notes, which you are shown at the start of every later mission. Note what will still matter then: preferences, decisions, where things are."}),
		define(ws, replaceNotes, tool.Tool{Name: "replace_notes",
			Description: "Replace all of your notes, to correct or shorten them."}),
	}
}

// Notes returns the agent's notes for its prompt, or "" if it has none.
func Notes(ctx context.Context, ws *workspace.Workspace) (string, error) {
	notes, err := readNotes(ctx, ws)
	if errors.Is(err, errNotText) {
		notes = "[" + err.Error() + "]"
	} else if err != nil {
		return "", err
	}
	if notes != "" {
		notes = "Your notes from earlier missions (" + notesPath + "):\n<notes>\n" + clip(notes, maxNotes) + "\n</notes>"
	}
	return notes, nil
}

func readNotes(ctx context.Context, ws *workspace.Workspace) (string, error) {
	notes, err := readText(ctx, ws, notesPath)
	if errors.Is(err, workspace.ErrNotFound) {
		return "", nil
	}
	return strings.TrimSpace(notes), err
}

type noteArgs struct {
	Text string `json:"text" jsonschema:"Markdown."`
}

func addNote(ctx context.Context, ws *workspace.Workspace, args noteArgs) (string, error) {
	notes, err := readNotes(ctx, ws)
	if err != nil {
		return "", err
	}
	return replaceNotes(ctx, ws, noteArgs{Text: notes + "\n\n" + strings.TrimSpace(args.Text)})
}

func replaceNotes(ctx context.Context, ws *workspace.Workspace, args noteArgs) (string, error) {
	notes := strings.TrimSpace(args.Text) + "\n"
	if len(notes) > maxNotes {
		return "", fmt.Errorf("the notes would be %d bytes, over their limit of %d; shorten them with replace_notes", len(notes), maxNotes)
	}
	return fmt.Sprintf("Saved. The notes use %d of %d bytes.", len(notes), maxNotes), ws.Write(ctx, notesPath, []byte(notes))
}
