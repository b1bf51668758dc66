package console

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/services/gateway/internal/api/web"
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

// The parts that a page may ask followOrg for, beside the list of agents that every page has.
const (
	showMissions = "missions"
	showAgents   = "agents"
)

func (v *visit) liveURL(show string, query url.Values) string {
	query.Set("show", show)
	return v.org() + "/live?" + query.Encode()
}

func (c *console) followOrg(v *visit) error {
	query := v.r.URL.Query()
	list, err := newMissionList(v, query.Get("page"))
	if err != nil {
		return err
	}
	return mirror(v, func() ([]fragment, error) {
		agents, err := c.Survey.Activities(v.ctx, v.caller)
		if err != nil {
			return nil, err
		}
		fragments := []fragment{fragmentOf("roster", roster(v.org(), agents, query.Get("page")))}
		if agent, found := activityOf(agents, query.Get("page")); found {
			fragments = append(fragments, fragmentOf("work", agentWork(agent)))
		}
		switch query.Get("show") {
		case showAgents:
			fragments = append(fragments, fragmentOf("agents", agentTable(agents)))
		case showMissions:
			err = list.load(v.ctx, c, agents)
			fragments = append(fragments, fragmentOf("charts", charts(list)), fragmentOf("missions", missionTable(list)))
		}
		return fragments, err
	}, func() { pace.Pause(v.ctx, refreshEvery) })
}
