package console

import (
	"context"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// refreshEvery paces what gives no signal when it changes.
const refreshEvery = time.Second

// fragment is one element of a page. It replaces the element with its id. If there is none, it goes
// after its sibling, or else first in its parent. With no HTML, it removes the element.
type fragment struct {
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"`
	After  string `json:"after,omitempty"`
	HTML   string `json:"html,omitempty"`
	// More says that the change goes on in the next event, as does the HTML if that has the same id.
	More bool `json:"more,omitempty"`
}

func htmlOf(component templ.Component) string {
	var html strings.Builder
	_ = component.Render(context.Background(), &html) // A builder cannot fail.
	return html.String()
}

func fragmentOf(id string, component templ.Component) fragment {
	return fragment{ID: id, HTML: htmlOf(component)}
}

// mirror keeps a page the same as what draw gives, by sending what differs from the last time. A
// stream's first change has everything, so a browser resumes on any gateway with no cursor.
func mirror(v *visit, draw func() ([]fragment, error), wait func()) error {
	fragments, err := draw()
	if err != nil {
		return err
	}
	stream := web.NewEventStream(v.w, web.IdleComment)
	defer stream.Close()
	// However the stream ends, the script asks again and is then told why.
	for sent := map[string]string{}; err == nil && v.ctx.Err() == nil; fragments, err = draw() {
		var changed []fragment
		if changed, sent = differences(sent, fragments); len(changed) > 0 {
			for _, event := range eventsOf(changed) {
				stream.Write("", jsonline.Line{Short: event})
			}
			_ = stream.Flush() // The request's context ends with the connection.
		}
		wait()
	}
	return nil
}

// eventsOf encodes a change as one event, or as one for each piece where that would be too long.
func eventsOf(changed []fragment) (events [][]byte) {
	if whole, _ := jsonline.Marshal(changed); len(whole) <= jsonline.MaxLine { // It always encodes.
		return [][]byte{whole}
	}
	for i, f := range changed {
		pieces := jsonline.Split(f.HTML)
		for j, piece := range pieces {
			f.HTML, f.More = piece, i < len(changed)-1 || j < len(pieces)-1
			event, _ := jsonline.Marshal([]fragment{f})
			events = append(events, event)
		}
	}
	return events
}

func differences(sent map[string]string, fragments []fragment) (changed []fragment, now map[string]string) {
	now = make(map[string]string, len(fragments))
	for _, f := range fragments {
		if now[f.ID] = f.HTML; sent[f.ID] != f.HTML {
			changed = append(changed, f)
		}
	}
	for id := range sent {
		if _, kept := now[id]; !kept {
			changed = append(changed, fragment{ID: id})
		}
	}
	return changed, now
}

// redraw gives the parts of a page that change by themselves, for the agents that the reader sees now.
type redraw func(agents []survey.Activity) ([]fragment, error)

// resting draws again only after so many times as long as the last drawing took, or a minute.
func resting(times time.Duration, draw redraw) redraw {
	var drawn []fragment
	var due time.Time
	return func(agents []survey.Activity) (_ []fragment, err error) {
		if began := time.Now(); !began.Before(due) {
			drawn, err = draw(agents)
			due = began.Add(min(times*time.Since(began), time.Minute))
		}
		return drawn, err
	}
}

// followed adds the stream of the page at a path, which that page asks for with [shell.follow].
func (c *console) followed(path string, open func(*visit) (redraw, error)) {
	c.stream(path+"/live", func(v *visit) error {
		draw, err := open(v)
		if err != nil {
			return err
		}
		return c.mirrorFramed(v, v.agentID(), draw)
	})
}

// followFrame is the stream of a page on which nothing else changes.
func (c *console) followFrame(v *visit) error {
	return c.mirrorFramed(v, v.r.URL.Query().Get("agent"), func([]survey.Activity) ([]fragment, error) { return nil, nil })
}

func (c *console) mirrorFramed(v *visit, agentID string, draw redraw) error {
	return mirror(v, func() ([]fragment, error) {
		agents, frame, err := c.readFrame(v, agentID)
		if err != nil {
			return nil, err
		}
		fragments, err := draw(agents)
		return append(frame, fragments...), err
	}, func() { pace.Pause(v.ctx, refreshEvery) })
}
