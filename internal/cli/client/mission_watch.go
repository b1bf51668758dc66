package client

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

// watch streams a mission, through restarts of the server, and fails unless it completes.
// The answer goes to standard output and all else to standard error.
func watch(ctx context.Context, c *client.Client, mission api.Mission, after int, asJSON bool) error {
	c.RetryFor = 5 * time.Minute
	var screen transcript
	if !asJSON {
		screen.note("mission %s", mission.ID)
	}
	for frame, err := range c.Events(ctx, mission.AgentSlug, mission.ID, after) {
		switch {
		case err != nil:
		case asJSON:
			err = output.JSON(frame)
		default:
			err = screen.show(frame)
		}
		if err != nil {
			return err
		}
		if frame.Mission != nil {
			mission = *frame.Mission
		}
	}
	switch mission.Status {
	case api.Failed:
		return fmt.Errorf("the mission failed: %s", mission.Error)
	case api.Canceled:
		return fmt.Errorf("the mission was %s", mission.Status)
	}
	return nil
}

// transcript prints frames for a person.
type transcript struct {
	// text is what the turn has printed.
	text    strings.Builder
	midLine bool
}

func (t *transcript) show(frame api.Frame) (err error) {
	switch frame.Type {
	case api.FrameText:
		var piece string
		err = json.Unmarshal(frame.Data, &piece)
		t.print(piece)
	case api.FrameSync:
		var sync api.SyncData
		err = json.Unmarshal(frame.Data, &sync)
		switch {
		case sync.Restarted:
			t.note("the program was interrupted, and starts again")
		case sync.Partial == t.text.String():
			return err // Only thinking was abandoned, which is not printed.
		default:
			t.note("the answer was interrupted, and begins again")
		}
		t.text.Reset()
		t.print(sync.Partial)
	case api.FrameToolStart:
		var call api.ToolStartData
		err = json.Unmarshal(frame.Data, &call)
		t.note("tool %s", call.Name)
	case api.FrameDone, api.FrameError:
		// A question or a request for approval is in the result, but was never streamed.
		if frame.Mission != nil && !strings.HasSuffix(t.text.String(), frame.Mission.Result) {
			t.endLine()
			t.print(frame.Mission.Result)
		}
		t.endLine()
		t.text.Reset()
	}
	return err
}

func (t *transcript) print(piece string) {
	if piece != "" {
		output.Text(piece)
		t.text.WriteString(piece)
		t.midLine = !strings.HasSuffix(piece, "\n")
	}
}

func (t *transcript) endLine() {
	if t.midLine {
		fmt.Println()
		t.midLine = false
	}
}

func (t *transcript) note(format string, args ...any) {
	t.endLine()
	fmt.Fprintf(os.Stderr, "[%s]\n", output.Inert(fmt.Sprintf(format, args...)))
}
