package console

import (
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/survey"
)

func TestAWaterfallPlacesAllOnOneAxis(t *testing.T) {
	at := func(minute int) time.Time { return deadline.AsTime().Add(time.Duration(minute) * time.Minute) }
	child := &survey.Kin{Relative: api.Relative{ID: "child"}}
	child.Stretches = []survey.Stretch{{Phase: survey.Queued, From: at(5), To: at(5)}, {Phase: survey.Running, From: at(5)}}
	task := &survey.Kin{Relative: api.Relative{AgentSlug: "legal", ID: "<task>", Remote: true}, Presence: survey.Remote, Awaited: true}
	root := &survey.Kin{Children: []*survey.Kin{child, task}, LeftOut: 1200}
	root.Stretches = []survey.Stretch{{Phase: survey.Running, From: at(0), To: at(5)}, {Phase: survey.Waiting, From: at(5)}}
	w := waterfallOf(root, child.Relative, at(15))
	var html strings.Builder
	for _, f := range w.draw() {
		html.WriteString(f.HTML)
	}
	requireAll(t, html.String(), ">20 min<", `x="0.00%" width="25.00%"`, `x="25.00%" width="0.40%"`, `x="25.00%" width="50.00%"`,
		"Began after 5 min 0 s", "Remote task &lt;task&gt;", "its parent waits for it", "1,200 more")
	if w.parent != root || strings.Count(html.String(), "<a ") != 1 {
		t.Errorf("the parent is %v, in %s", w.parent, &html)
	}
	if label := (&waterfall{step: 750 * time.Millisecond}).tickLabel(3); label != "2.25 s" {
		t.Errorf("three steps of 750 ms are %s", label)
	}
	if w = waterfallOf(root, child.Relative, at(400*24*60+1)); w.tickLabel(waterfallParts) != "404 d" {
		t.Errorf("after 400 days the axis ends at %s", w.tickLabel(waterfallParts))
	}
}
