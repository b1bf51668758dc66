package console

import (
	"slices"
	"time"

	"github.com/houston/houston/services/gateway/internal/survey"
)

const chartBars = 30

const day = 24 * time.Hour

// barWidths are the spans of time that one bar may stand for. Longer ones double the last.
var barWidths = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, day, 7 * day}

// period is what some missions add up to.
type period struct {
	outcomes  map[string]int
	durations []time.Duration
	tokens    uint64
	missions  int
}

func (p *period) add(m survey.Summary) {
	if p.outcomes == nil {
		p.outcomes = map[string]int{}
	}
	p.missions++
	p.outcomes[statusOf(m)]++
	p.tokens += m.Usage.ContextTokens + m.Usage.OutputTokens
	if !m.CompletedAt.IsZero() {
		p.durations = append(p.durations, m.CompletedAt.Sub(m.CreatedAt.Time))
	}
}

func (p *period) median() time.Duration {
	if slices.Sort(p.durations); len(p.durations) == 0 {
		return 0
	}
	return (p.durations[(len(p.durations)-1)/2] + p.durations[len(p.durations)/2]) / 2
}

// history is missions by when they began, in equal periods that end with the newest.
type history struct {
	from    time.Time
	width   time.Duration
	periods [chartBars]period
	all     period
}

// historyOf needs at least one mission.
func historyOf(window []survey.Summary) *history {
	byTime := func(a, b survey.Summary) int { return a.CreatedAt.Compare(b.CreatedAt.Time) }
	oldest, newest := slices.MinFunc(window, byTime).CreatedAt.Time, slices.MaxFunc(window, byTime).CreatedAt.Time
	// A damaged mission has no time, and must not stretch the scale past what a duration holds.
	if limit := newest.AddDate(-10, 0, 0); oldest.Before(limit) {
		oldest = limit
	}
	h := &history{}
	for i := 0; i == 0 || h.from.After(oldest); i++ {
		if h.width *= 2; i < len(barWidths) {
			h.width = barWidths[i]
		}
		h.from = newest.Truncate(h.width).Add(-(chartBars - 1) * h.width)
	}
	for _, m := range window {
		h.periods[max(m.CreatedAt.Sub(h.from)/h.width, 0)].add(m)
		h.all.add(m)
	}
	return h
}

// bar is a rectangle of a chart that is 100 high, and 10 wide for each period.
type bar struct {
	x, y, height float64
	class, label string
}

// part is a share of one period's bar.
type part struct {
	value        float64
	class, label string
}

// bars stacks each period's parts, and scales the tallest stack to the chart.
func (h *history) bars(partsOf func(*period) []part) (bars []bar) {
	tallest := 0.0
	for i := range h.periods {
		top := 0.0
		for _, p := range partsOf(&h.periods[i]) {
			if top += p.value; p.value > 0 {
				bars = append(bars, bar{x: float64(10*i + 1), y: top, height: p.value, class: p.class, label: p.label})
			}
		}
		tallest = max(tallest, top)
	}
	for i := range bars {
		bars[i].y, bars[i].height = 100-100*bars[i].y/tallest, 100*bars[i].height/tallest
	}
	return bars
}

func outcomeParts(p *period) (parts []part) {
	for _, status := range []string{"completed", "canceled", "failed", waiting, "running", "queued"} {
		parts = append(parts, part{float64(p.outcomes[status]), status, grouped(p.outcomes[status]) + " " + status})
	}
	return parts
}

func durationParts(p *period) []part {
	return []part{{p.median().Seconds(), "measure", "median " + span(p.median())}}
}

func tokenParts(p *period) []part {
	return []part{{float64(p.tokens), "measure", compact(p.tokens) + " tokens"}}
}
