package console

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/houston/houston/services/gateway/internal/spending"
)

const day = 24 * time.Hour

// chart has a bar for each step of a trend. Its table holds all the figures, for screen readers and for static/charts.js.
type chart struct {
	*spending.Trend
	// figure is that of the whole period, and note says what it is.
	id, title, figure, note string
	// series are stacked from the bottom. Those with no value are only in the table.
	series []series
	// unit gives the one in which to label an axis that must reach a value.
	unit func(most float64) unit
	// small is for the strip above a list.
	small bool
}

type series struct {
	name, class string
	value       func(spending.Sums) float64
	text        func(spending.Sums) string
}

// unit is so many of a series' values. No two ticks are closer than least of it.
type unit struct {
	size, least    float64
	prefix, suffix string
}

// axis runs from 0 to top.
type axis struct {
	top float64
	// labels are evenly spaced, from the top down.
	labels []string
}

// axisUpTo has ticks that are 1, 2 or 5 times a power of ten apart, with at most so many gaps.
func axisUpTo(most float64, u unit, gaps int) axis {
	const slack = 1e-9 // For what floats make of 0.3 / 0.1.
	most /= u.size
	least := max(most/float64(gaps), u.least)
	exponent := int(math.Floor(math.Log10(least)))
	step := math.Pow10(exponent)
	for _, factor := range []float64{1, 2, 5, 10} {
		if step = factor * math.Pow10(exponent); step >= least*(1-slack) {
			break
		}
	}
	decimals := max(-int(math.Floor(math.Log10(step)+slack)), 0)
	if u.prefix == "$" && decimals == 1 {
		decimals = 2
	}
	ticks := max(int(math.Ceil(most/step-slack)), 1)
	a := axis{top: float64(ticks) * step * u.size}
	for tick := ticks; tick > 0; tick-- {
		number := strconv.FormatFloat(float64(tick)*step, 'f', decimals, 64)
		if decimals == 0 {
			number = grouped(tick * int(step))
		}
		a.labels = append(a.labels, u.prefix+number+u.suffix)
	}
	a.labels = append(a.labels, u.prefix+"0")
	return a
}

// axis has no labels if the chart has no bars.
func (c chart) axis() axis {
	most := 0.0
	for _, step := range c.Steps {
		sum := 0.0
		for _, s := range c.drawn() {
			sum += s.value(step)
		}
		most = max(most, sum)
	}
	switch {
	case most == 0:
		return axis{}
	case c.small:
		return axisUpTo(most, c.unit(most), 2)
	}
	return axisUpTo(most, c.unit(most), 5)
}

func (c chart) drawn() (drawn []series) {
	for _, s := range c.series {
		if s.value != nil {
			drawn = append(drawn, s)
		}
	}
	return drawn
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// bar is in percentages of the plot, which so takes any size and stretches no text.
type bar struct{ x, y, width, height, class string }

func (c chart) bars(top float64) (bars []bar) {
	const filled, thinnest = 0.72, 0.015 // One failure among thousands must still show.
	width, drawn := 1/float64(len(c.Steps)), c.drawn()
	for i, step := range c.Steps {
		reached := 0.0
		for _, s := range drawn {
			if value := s.value(step); value > 0 {
				height := max(value/top, thinnest)
				reached += height
				bars = append(bars, bar{percent((float64(i) + (1-filled)/2) * width), percent(1 - reached), percent(filled * width), percent(height), s.class})
			}
		}
	}
	return bars
}

// mark is a label on the axis of time.
type mark struct {
	x, text string
	// atEdge says that it is too near the end to be centered.
	atEdge bool
}

// marks name at most four steps. An hour's stands at its beginning, and a day's under its middle.
// Days count back from the last, which is the one most looked for.
func (c chart) marks() (marks []mark) {
	steps := len(c.Steps)
	every := (steps + 3) / 4
	for i := range steps {
		switch at := c.startOf(i); {
		case c.Step < day && at.Hour()%6 == 0 && i > 0:
			marks = append(marks, mark{x: percent(float64(i) / float64(steps)), text: at.Format("15:04")})
		case c.Step >= day && (steps-1-i)%every == 0:
			middle := (float64(i) + 0.5) / float64(steps)
			marks = append(marks, mark{percent(middle), at.Format("2 Jan"), middle > 0.97})
		}
	}
	return marks
}

func (c chart) startOf(step int) time.Time { return c.From.Add(time.Duration(step) * c.Step) }

func (c chart) nameOf(step int) string {
	from, to := c.startOf(step), c.startOf(step+1)
	if c.Step < day {
		return from.Format("2 Jan, 15:04") + "–" + to.Format("15:04") + " UTC"
	} else if to.After(c.To) {
		to = c.To
	}
	return daysText(from, to) + ", UTC"
}

// daysText names the days from one midnight up to another.
func daysText(from, to time.Time) string {
	last := to.Add(-day)
	switch {
	case from.Equal(last):
		return from.Format("Mon 2 Jan 2006")
	case from.Year() == last.Year():
		return from.Format("2 Jan") + " – " + last.Format("2 Jan 2006")
	}
	return from.Format("2 Jan 2006") + " – " + last.Format("2 Jan 2006")
}

func stepName(period spending.Period) string {
	switch {
	case period.Step < day:
		return "hour"
	case period.Step == day:
		return "day"
	}
	return "week"
}
