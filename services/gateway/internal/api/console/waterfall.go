package console

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// waterfallParts is how many steps the axis has. The style sheet draws as many lines.
const waterfallParts = 4

// waterfallSteps are the distances between ticks that read well. Past them, any number of days does.
var waterfallSteps = func() (steps []time.Duration) {
	for unit, counts := range map[time.Duration][]time.Duration{
		time.Millisecond: {5, 10, 15, 25, 50, 75, 100, 150, 200, 250, 500, 750},
		time.Second:      {1, 2, 3, 5, 10, 15, 20, 30},
		time.Minute:      {1, 2, 3, 5, 10, 15, 20, 30},
		time.Hour:        {1, 2, 3, 4, 6, 8, 12},
	} {
		for _, count := range counts {
			steps = append(steps, count*unit)
		}
	}
	slices.Sort(steps)
	return steps
}()

var phaseLabels = map[survey.Phase]string{survey.Queued: "Queued", survey.Running: "Running", survey.Waiting: "Waiting", survey.Earlier: "Earlier turns"}

// waterfall is a tree of missions on one axis of time.
type waterfall struct {
	rows []waterfallRow
	// parent is that of the page's own mission, or nil.
	parent     *survey.Kin
	began, now time.Time
	step       time.Duration
}

type waterfallRow struct {
	*survey.Kin
	depth int
	own   bool
}

func waterfallOf(root *survey.Kin, own api.Relative, now time.Time) *waterfall {
	w := &waterfall{now: now}
	var add func(kin, parent *survey.Kin, depth int)
	add = func(kin, parent *survey.Kin, depth int) {
		if w.rows = append(w.rows, waterfallRow{kin, depth, kin.Relative == own}); kin.Relative == own {
			w.parent = parent
		}
		for _, child := range kin.Children {
			add(child, kin, depth+1)
		}
	}
	add(root, nil, 0)
	var ended time.Time
	for _, row := range w.rows {
		if from, to := w.extent(row); !from.IsZero() {
			if w.began.IsZero() || from.Before(w.began) {
				w.began = from
			}
			if to.After(ended) {
				ended = to
			}
		}
	}
	least := max(ended.Sub(w.began), 0) / waterfallParts
	if at, _ := slices.BinarySearch(waterfallSteps, least); at < len(waterfallSteps) {
		w.step = waterfallSteps[at]
	} else {
		w.step = (least + day - 1).Truncate(day)
	}
	return w
}

func (w *waterfall) endOf(stretch survey.Stretch) time.Time {
	if stretch.To.IsZero() {
		return w.now
	}
	return stretch.To
}

// extent is zero for a row with no stretches.
func (w *waterfall) extent(row waterfallRow) (from, to time.Time) {
	if len(row.Stretches) == 0 {
		return from, to
	}
	return row.Stretches[0].From, w.endOf(row.Stretches[len(row.Stretches)-1])
}

func (w *waterfall) duration(row waterfallRow) string {
	if from, to := w.extent(row); !from.IsZero() {
		return span(to.Sub(from))
	}
	return "–"
}

// bar places a stretch, in percent. The shortest is still wide enough to see.
func (w *waterfall) bar(stretch survey.Stretch) (x, width string) {
	const narrowest = 0.4
	share := func(d time.Duration) float64 { return min(max(100*float64(d)/float64(waterfallParts*w.step), 0), 100) }
	percent := func(share float64) string { return strconv.FormatFloat(share, 'f', 2, 64) + "%" }
	return percent(min(share(stretch.From.Sub(w.began)), 100-narrowest)), percent(max(share(w.endOf(stretch).Sub(stretch.From)), narrowest))
}

// inWords is a row's bar for those who cannot see it.
func (w *waterfall) inWords(row waterfallRow) string {
	spent := map[survey.Phase]time.Duration{}
	for _, stretch := range row.Stretches {
		spent[stretch.Phase] += w.endOf(stretch).Sub(stretch.From)
	}
	from, _ := w.extent(row)
	words := []string{"Began after " + span(from.Sub(w.began))}
	for _, phase := range []survey.Phase{survey.Earlier, survey.Queued, survey.Running, survey.Waiting} {
		if took, had := spent[phase]; had {
			words = append(words, phaseLabels[phase]+": "+span(took))
		}
	}
	return strings.Join(words, ". ")
}

// tickLabel names all ticks in one unit.
func (w *waterfall) tickLabel(tick int) string {
	at := time.Duration(tick) * w.step
	switch {
	case tick == 0:
		return "0"
	case waterfallParts*w.step < time.Second:
		return fmt.Sprintf("%d ms", at/time.Millisecond)
	case w.step < time.Minute:
		return fmt.Sprintf("%g s", float64(at/time.Millisecond)/1000)
	case w.step < time.Hour:
		return fmt.Sprintf("%d min", at/time.Minute)
	case w.step < day:
		return fmt.Sprintf("%d h", at/time.Hour)
	}
	return fmt.Sprintf("%d d", at/day)
}

// draw gives a fragment for each row, so that only those which go on are sent again. A mission alone has none.
func (w *waterfall) draw() []fragment {
	if len(w.rows) == 1 {
		return []fragment{fragmentOf("waterfall-head", waterfallHead(nil))}
	}
	fragments := []fragment{fragmentOf("waterfall-head", waterfallHead(w))}
	after := ""
	for i, row := range w.rows {
		// Ids by place name no mission that is hidden, and keep the rows in order when one is added.
		id := fmt.Sprint("kin-", i)
		fragments, after = append(fragments, fragment{ID: id, Parent: "waterfall", After: after, HTML: htmlOf(waterfallRowView(id, w, row))}), id
	}
	return fragments
}
