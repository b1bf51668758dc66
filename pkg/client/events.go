package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
)

// silence is how long a stream may lack even the server's idle comments before it is redialled.
const silence = 45 * time.Second

// Events yields a mission's frames after a cursor, 0 for all, until it has nothing running or queued.
// A turn that waits still runs. It resumes a broken stream by itself, with no gap and no repeat.
// An error is the last value.
func (c *Client) Events(ctx context.Context, agent, mission string, after int) iter.Seq2[api.Frame, error] {
	return func(yield func(api.Frame, error) bool) {
		for {
			before := after
			more, err := c.readEvents(ctx, missionPath(agent, mission)+"/events", after, func(frame api.Frame) bool {
				after = frame.Seq
				return yield(frame, nil)
			})
			if more && after == before && !pace.Pause(ctx, retryWait) {
				err = ctx.Err()
			}
			if err != nil {
				yield(api.Frame{}, err)
			}
			if err != nil || !more {
				return
			}
		}
	}
}

// watched puts the watchdog back at each read, since one line may take longer than it to arrive.
type watched struct {
	body     io.Reader
	watchdog *time.Timer
}

func (w watched) Read(buffer []byte) (int, error) {
	w.watchdog.Reset(silence)
	return w.body.Read(buffer)
}

// readEvents reads one connection, and reports whether to make another. Only the server's 204
// says that nothing is left: a stream also closes when its gateway shuts down.
func (c *Client) readEvents(ctx context.Context, path string, after int, take func(api.Frame) bool) (more bool, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	response, err := c.send(ctx, request{method: http.MethodGet, path: path, header: http.Header{"Last-Event-Id": {strconv.Itoa(after)}}})
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return false, nil
	}
	watchdog := time.AfterFunc(silence, hangUp)
	defer watchdog.Stop()
	for lines := bufio.NewReader(watched{response.Body, watchdog}); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return true, nil // A line that was cut short comes again on the next connection.
		}
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if !isData {
			continue
		}
		var frame api.Frame
		if err := json.Unmarshal(data, &frame); err != nil {
			return false, fmt.Errorf("read a frame: %w", err)
		}
		if !take(frame) {
			return false, nil
		}
	}
}
