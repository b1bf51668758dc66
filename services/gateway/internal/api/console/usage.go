package console

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/spending"
	"github.com/houston/houston/services/gateway/internal/survey"
)

const (
	lastHours, usualPreset = "24h", "30d"
	// usageRest is how many times as long as summing took a stream waits before it sums again.
	usageRest = 100
)

// usagePreset is a period that ends now. One in days includes today.
type usagePreset struct {
	key, name string
	days      int
}

var usagePresets = []usagePreset{{lastHours, "24 hours", 0}, {"7d", "7 days", 7}, {usualPreset, "30 days", 30}, {"90d", "90 days", 90}}

// usageQuery is what the address asks for: a preset or else days, and one agent or all.
type usageQuery struct{ path, preset, from, to, agentID string }

func usageQueryOf(v *visit) usageQuery {
	query := v.r.URL.Query()
	q := usageQuery{path: v.org() + "/usage", from: query.Get("from"), to: query.Get("to"), agentID: query.Get("agent")}
	if q.from+q.to == "" {
		q.preset = cmp.Or(query.Get("period"), usualPreset)
	}
	return q
}

func (q usageQuery) link() string {
	query := url.Values{}
	for name, value := range map[string]string{"period": q.preset, "from": q.from, "to": q.to, "agent": q.agentID} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return (&url.URL{Path: q.path, RawQuery: query.Encode()}).String()
}

func (q usageQuery) linkToPreset(key string) string {
	return usageQuery{path: q.path, preset: key, agentID: q.agentID}.link()
}

func (q usageQuery) linkToAgent(id string) string {
	q.agentID = id
	return q.link()
}

// period takes a missing last day for today, and a missing first one for the last.
func (q usageQuery) period(now time.Time) (spending.Period, error) {
	switch at := slices.IndexFunc(usagePresets, func(p usagePreset) bool { return p.key == q.preset }); {
	case q.preset == lastHours:
		return spending.LastHours(now), nil
	case at >= 0:
		return spending.Days(now.UTC().AddDate(0, 0, 1-usagePresets[at].days), now)
	case q.preset != "":
		return spending.Period{}, refusal.Invalid("the address names no period that is known: choose one above")
	}
	first, firstErr := time.Parse(time.DateOnly, cmp.Or(q.from, q.to))
	last, lastErr := time.Parse(time.DateOnly, cmp.Or(q.to, now.UTC().Format(time.DateOnly)))
	if firstErr != nil || lastErr != nil {
		return spending.Period{}, refusal.Invalid("one of the two days is no date: choose them again")
	}
	return spending.Days(first, last)
}

// usageView has either a trend, or what is wrong with the period.
type usageView struct {
	usageQuery
	*spending.Trend
	problem string
	agents  []survey.Activity
}

// days are what the two fields hold.
func (u usageView) days() (first, last string) {
	if u.Trend == nil {
		return u.from, u.to
	}
	return u.From.Format(time.DateOnly), u.To.Add(-time.Second).Format(time.DateOnly)
}

func (u usageView) periodText() string {
	if u.Step < day {
		return "Since " + u.From.Format("2 Jan, 15:04") + " UTC"
	}
	return daysText(u.From, u.To) + ", in UTC days"
}

func (u usageView) agentName() string {
	if agent, found := activityOf(u.agents, u.agentID); found {
		return agent.Name
	} else if u.agentID != "" {
		return "A removed agent"
	}
	return "All agents"
}

func (c *console) mountUsage() {
	c.framed(orgRoute+"/usage", "Usage", func(s *shell) (templ.Component, error) {
		s.follow()
		shown, err := c.readUsage(s.visit, s.agents)
		return usagePage(s, shown), err
	})
	c.followed(orgRoute+"/usage", c.followUsage)
}

func (c *console) followUsage(v *visit) (redraw, error) {
	return resting(usageRest, func(agents []survey.Activity) ([]fragment, error) {
		shown, err := c.readUsage(v, agents)
		if err != nil {
			return nil, err
		}
		return []fragment{fragmentOf("usage", usageReport(shown))}, nil
	}), nil
}

func (c *console) readUsage(v *visit, agents []survey.Activity) (usageView, error) {
	shown := usageView{usageQuery: usageQueryOf(v), agents: agents}
	period, wrong := shown.period(time.Now())
	if wrong != nil {
		shown.problem = capital(refusal.Of(wrong).Message) + "."
		return shown, nil
	}
	var asked []string
	if shown.agentID != "" {
		asked = []string{shown.agentID}
	}
	var err error
	shown.Trend, err = c.Spending.Trend(v.ctx, v.caller, asked, period)
	return shown, err
}
