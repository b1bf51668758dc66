package console

import (
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// inboxLength is how many asks a page has. One whose card is over cardSize bytes is answered on its mission's page.
const inboxLength, cardSize = 20, 48 << 10

func (c *console) mountInbox() {
	c.framed(orgRoute+"/inbox", "Inbox", c.inboxPage)
	c.followed(orgRoute+"/inbox", c.followInbox)
	c.form(missionRoute+"/answer", c.answerAsk)
}

// inbox is a page of what waits for a person.
type inbox struct {
	// path is the page's, and agentID the filter.
	path, agentID string
	query         survey.AskQuery

	// agents are all that the reader sees, and total counts the asks of those that the filter leaves.
	agents []survey.Activity
	total  int
	items  []inboxItem
	// next is where the next page begins, or 0.
	next uint64
}

// inboxItem is drawn once, so a redraw reads only the index, and never touches what a person is typing.
type inboxItem struct {
	position uint64
	html     string
}

func inboxItemID(position uint64) string { return "waits-" + strconv.FormatUint(position, 10) }

func newInbox(v *visit) *inbox {
	query := v.r.URL.Query()
	after, _ := strconv.ParseUint(query.Get("after"), 10, 64) // Anything else is the first page.
	return &inbox{
		path: v.org() + "/inbox", agentID: query.Get("agent"),
		query: survey.AskQuery{NewestFirst: query.Get("order") == "newest", After: after, Limit: inboxLength + 1},
	}
}

func asksOf(agents []survey.Activity) (count int) {
	for _, agent := range agents {
		count += agent.Asks
	}
	return count
}

func (in *inbox) load(c *console, v *visit, agents []survey.Activity) error {
	if in.agents = agents; in.agentID != "" {
		agent, found := activityOf(agents, in.agentID)
		if !found {
			return refusal.ErrAgentNotFound
		}
		agents = []survey.Activity{agent}
	}
	asks, err := c.Survey.Asks(agents, in.query)
	if err != nil {
		return err
	}
	if in.total, in.next = asksOf(agents), 0; len(asks) > inboxLength {
		asks, in.next = asks[:inboxLength], asks[inboxLength-1].Position
	}
	drawn := in.items
	in.items = nil
	for _, ask := range asks {
		item := inboxItem{position: ask.Position}
		if at := slices.IndexFunc(drawn, func(old inboxItem) bool { return old.position == ask.Position }); at >= 0 {
			item = drawn[at]
		} else if item.html, err = c.drawAsk(v, ask); err != nil {
			return err
		}
		if item.html != "" {
			in.items = append(in.items, item)
		}
	}
	return nil
}

// inboxEntry is an ask with what places it. Its card is empty if it is too large, or cannot be read.
type inboxEntry struct {
	*ask
	from survey.Ask
	at   time.Time
	card string
}

// drawAsk gives nothing for one that was answered just now.
func (c *console) drawAsk(v *visit, from survey.Ask) (string, error) {
	defer budget.Release(v.ctx)
	mission, at, err := c.Survey.ReadAsk(v.ctx, from)
	if err != nil || mission.ID == "" {
		return "", err
	}
	entry := inboxEntry{ask: &ask{path: missionPath(from.Agent, mission.ID), mission: mission}, from: from, at: at}
	if mission.PendingInteraction == nil {
		return htmlOf(inboxEntryView(entry)), nil
	}
	size := 0
	for _, step := range mission.PendingInteraction.Steps {
		size += len(step.Text) + len(step.Args)
	}
	if size <= cardSize {
		entry.ask = c.readAsk(v, agentPath(from.Agent), mission)
		entry.item = inboxItemID(from.Position)
		if card := htmlOf(askCard(entry.ask)); len(card) <= cardSize {
			entry.card = card
		}
	}
	return htmlOf(inboxEntryView(entry)), nil
}

func (in *inbox) link(agentID string, newestFirst bool, after uint64) string {
	query := url.Values{}
	if agentID != "" {
		query.Set("agent", agentID)
	}
	if newestFirst {
		query.Set("order", "newest")
	}
	if after != 0 {
		query.Set("after", strconv.FormatUint(after, 10))
	}
	return (&url.URL{Path: in.path, RawQuery: query.Encode()}).String()
}

func (in *inbox) agentName() string {
	if agent, found := activityOf(in.agents, in.agentID); found {
		return agent.Name
	}
	return "All agents"
}

func (in *inbox) summary() string {
	switch in.total {
	case 0:
		return "Approvals, questions and plans that wait for a person."
	case 1:
		return "1 mission waits for a person."
	}
	return grouped(in.total) + " missions wait for a person."
}

func (c *console) inboxPage(s *shell) (templ.Component, error) {
	in := newInbox(s.visit)
	s.follow()
	return inboxPage(s, in), in.load(c, s.visit, s.agents)
}

func (c *console) followInbox(v *visit) (redraw, error) {
	in := newInbox(v)
	return func(agents []survey.Activity) ([]fragment, error) {
		err := in.load(c, v, agents)
		fragments, after := []fragment{fragmentOf("inbox-heading", inboxHeading(in)), fragmentOf("inbox-end", inboxEnd(in))}, ""
		for _, item := range in.items {
			id := inboxItemID(item.position)
			fragments, after = append(fragments, fragment{ID: id, Parent: "inbox", After: after, HTML: item.html}), id
		}
		return fragments, err
	}, nil
}
