package console

import (
	"fmt"
	"time"

	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/spending"
)

// noFigure stands where there is nothing to give one of.
const noFigure = "–"

func costChart(t *spending.Trend) chart {
	c := chart{Trend: t, id: "cost", title: "Cost", figure: costText(t.Total.Cost), series: []series{
		{"Cost", "measure", func(s spending.Sums) float64 { return s.Dollars.Float() }, func(s spending.Sums) string { return costText(s.Cost) }},
	}}
	c.unit = func(float64) unit { return unit{size: 1, least: 0.0001, prefix: "$"} }
	if t.Total.UnpricedTokens > 0 {
		c.note = compact(t.Total.UnpricedTokens) + " tokens have no price"
		c.series = append(c.series, series{name: "Unpriced tokens", text: func(s spending.Sums) string { return grouped(int(s.UnpricedTokens)) }})
	}
	return c
}

func tokensChart(t *spending.Trend) chart {
	return chart{Trend: t, id: "tokens", title: "Tokens", figure: tokensText(t.Total.Cost), note: "read and written", unit: countUnit, series: []series{
		countSeries("Read", "measure", func(s spending.Sums) int { return int(s.ContextTokens) }),
		countSeries("Written", "second", func(s spending.Sums) int { return int(s.OutputTokens) }),
	}}
}

func outcomesChart(t *spending.Trend) chart {
	c := chart{Trend: t, id: "outcomes", title: "Turns", figure: noFigure, note: "none has ended", unit: countUnit, series: []series{
		countSeries("Failed", "failed", func(s spending.Sums) int { return int(s.Failed) }),
		countSeries("Canceled", "canceled", func(s spending.Sums) int { return int(s.Canceled) }),
		countSeries("Completed", "completed", func(s spending.Sums) int { return int(s.Completed) }),
	}}
	if turns := t.Total.Turns(); turns > 0 {
		c.figure, c.note = grouped(int(turns)), grouped(int(t.Total.Failed))+" failed"
	}
	return c
}

// failuresChart draws no completed turns, which would dwarf the others.
func failuresChart(t *spending.Trend) chart {
	c := outcomesChart(t)
	c.title, c.note, c.series[2].class, c.series[2].value = "Failures", "no turn has ended", "", nil
	if turns := t.Total.Turns(); turns > 0 {
		c.figure, c.note = grouped(int(t.Total.Failed)), "of "+counted(int(turns), "turn")
	}
	return c
}

func queueChart(t *spending.Trend) chart {
	return waitChart(t, "queue", "Time in queue", "turn", "queued", "Turns that queued", func(s spending.Sums) (index.Waits, int64) { return s.Queued, s.Turns() })
}

func personChart(t *spending.Trend) chart {
	return waitChart(t, "person", "Waiting for a person", "wait", "waiting", "Waits", func(s spending.Sums) (index.Waits, int64) { return s.Answered, s.Answered.Count })
}

// waitChart shows averages. of gives some waits, and the number among which they are shared.
func waitChart(t *spending.Trend, id, title, per, class, counts string, of func(spending.Sums) (index.Waits, int64)) chart {
	value := func(s spending.Sums) float64 { return float64(average(of(s))) }
	text := func(s spending.Sums) string { return averageText(of(s)) }
	count := func(s spending.Sums) string { waits, _ := of(s); return grouped(int(waits.Count)) }
	return chart{Trend: t, id: id, title: title, figure: text(t.Total), note: "average per " + per, unit: timeUnit, series: []series{
		{"Average per " + per, class, value, text}, {name: counts, text: count},
	}}
}

func countSeries(name, class string, of func(spending.Sums) int) series {
	return series{name, class, func(s spending.Sums) float64 { return float64(of(s)) }, func(s spending.Sums) string { return grouped(of(s)) }}
}

func countUnit(most float64) unit {
	for _, u := range []unit{{size: 1e9, suffix: "B"}, {size: 1e6, suffix: "M"}, {size: 1e3, suffix: "k"}} {
		if most >= u.size {
			return u
		}
	}
	return unit{size: 1, least: 1}
}

func timeUnit(most float64) unit {
	for _, u := range []unit{{size: float64(day), suffix: " d"}, {size: float64(time.Hour), suffix: " h"}, {size: float64(time.Minute), suffix: " min"}, {size: float64(time.Second), suffix: " s"}} {
		if most >= 2*u.size {
			return u
		}
	}
	return unit{size: float64(time.Millisecond), least: 1, suffix: " ms"}
}

func average(waits index.Waits, among int64) time.Duration {
	return time.Duration(float64(waits.Millis) / float64(max(among, 1)) * float64(time.Millisecond))
}

func averageText(waits index.Waits, among int64) string {
	switch {
	case among == 0:
		return noFigure
	case waits.Count == 0:
		return "0 s"
	}
	return span(average(waits, among))
}

func costText(cost index.Cost) string {
	switch {
	case cost.Priced:
		return cents(cost.Dollars)
	case cost.UnpricedTokens > 0:
		return "Unpriced"
	}
	return noFigure
}

func tokensText(cost index.Cost) string {
	if cost.Tokens() == 0 {
		return noFigure
	}
	return compact(cost.Tokens())
}

// failuresText has their share, which is never rounded to none or to all.
func failuresText(o index.Outcomes) string {
	if o.Turns() == 0 {
		return noFigure
	}
	switch share := 100 * float64(o.Failed) / float64(o.Turns()); {
	case o.Failed == 0:
		return "0"
	case share < 1:
		return grouped(int(o.Failed)) + " (<1%)"
	default:
		return fmt.Sprintf("%s (%d%%)", grouped(int(o.Failed)), int(share))
	}
}
