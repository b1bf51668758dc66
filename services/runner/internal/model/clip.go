package model

import (
	"context"
	"fmt"
	"strings"

	"github.com/houston/houston/internal/domain/workspace"
)

const (
	// maxResult is how many bytes of one result the model reads: about 12,000 tokens.
	maxResult = 48 << 10
	minResult = 512
)

// room is how many bytes of each result of the last reply the model reads. One takes up to a
// fifth of the window, and all together half as much again.
func (l *loop) room() int {
	one := l.window() / 5 * bytesPerToken
	return max(min(one, one*3/2/len(l.transcript.calls), maxResult), minResult)
}

// fit saves a large result as a file, and returns as much of it as the model may read.
func (l *loop) fit(ctx context.Context, c *call, content string, room int) string {
	if len(content) <= room {
		return content
	}
	path := workspace.OutputPath(l.turn.Info().MissionID, c.GetLedgerId())
	where := "All of it is in the workspace file " + path
	if err := l.kit.Workspace.Write(ctx, path, []byte(content)); err != nil {
		where = fmt.Sprintf("It could not be saved (%v)", err)
	}
	return fmt.Sprintf("[This output of %d bytes is clipped. %s]\n%s", len(content), where, clip(content, room))
}

// clip keeps about size bytes of a text: its beginning and its end, where errors and totals are.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	head, tail := text[:size/2], text[len(text)-size/2:]
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, len(text)-len(head)-len(tail), tail), "")
}
