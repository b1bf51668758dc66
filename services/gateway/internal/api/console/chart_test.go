package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/pkg/usd"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/spending"
)

func trendOf(sums spending.Sums) *spending.Trend {
	return &spending.Trend{Steps: []spending.Sums{sums}, Total: sums}
}

func TestAChartHasRoundTicksInItsUnitAndNoFigureForNothing(t *testing.T) {
	cost := func(dollars string) *spending.Trend {
		return trendOf(spending.Sums{Cost: index.Cost{Dollars: usd.Of(dollars), Priced: true}})
	}
	queued := func(wait time.Duration) *spending.Trend {
		return trendOf(spending.Sums{Outcomes: index.Outcomes{Completed: 2, Queued: index.Waits{Count: 1, Millis: 2 * wait.Milliseconds()}}})
	}
	unpriced, nothing := trendOf(spending.Sums{Cost: index.Cost{ContextTokens: 1_200_000, UnpricedTokens: 1_200_000}}), trendOf(spending.Sums{})
	for _, c := range []struct {
		chart chart
		want  string
	}{
		{costChart(cost("0.3")), "$0.30: $0.30, $0.20, $0.10, $0"},
		{costChart(cost("2400.5")), "$2,400.50: $2,500, $2,000, $1,500, $1,000, $500, $0"},
		{costChart(cost("0.00000001")), "<$0.0001: $0.0001, $0"},
		{costChart(cost("0")), "$0.00: "},
		{costChart(unpriced), "Unpriced: "},
		{tokensChart(unpriced), "1.2M: 1.5M, 1.0M, 0.5M, 0"},
		{outcomesChart(queued(0)), "2: 2, 1, 0"},
		{failuresChart(queued(0)), "0: "},
		{failuresChart(nothing), "–: "},
		{queueChart(queued(90 * time.Second)), "1 min 30 s: 100 s, 80 s, 60 s, 40 s, 20 s, 0"},
		{queueChart(queued(5 * time.Hour / 2)), "2 h 30 min: 2.5 h, 2.0 h, 1.5 h, 1.0 h, 0.5 h, 0"},
		{personChart(queued(time.Second)), "–: "},
		{costChart(nothing), "–: "},
		{tokensChart(nothing), "–: "},
		{outcomesChart(nothing), "–: "},
		{queueChart(nothing), "–: "},
	} {
		if got := c.chart.figure + ": " + strings.Join(c.chart.axis().labels, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.chart.title, got, c.want)
		}
	}
}

func TestAPeriodIsInUTCAndBounded(t *testing.T) {
	now := time.Date(2026, 7, 12, 20, 30, 0, 0, time.FixedZone("", -7*3600))
	for q, want := range map[usageQuery]string{
		{preset: "24h"}:                        "12 Jul, 04:00–05:00 UTC to 13 Jul, 03:00–04:00 UTC",
		{preset: "7d"}:                         "Tue 7 Jul 2026, UTC to Mon 13 Jul 2026, UTC",
		{from: "2026-07-10"}:                   "Fri 10 Jul 2026, UTC to Mon 13 Jul 2026, UTC",
		{from: "2025-12-30", to: "2026-04-08"}: "30 Dec 2025 – 5 Jan 2026, UTC to 7 Apr – 8 Apr 2026, UTC",
		{from: "2026-07-11", to: "2026-07-10"}: "ends before it begins",
		{from: "0001-01-01", to: "9999-12-31"}: "366 days at most",
		{from: "yesterday"}:                    "no date",
		{preset: "1y"}:                         "no period",
	} {
		period, err := q.period(now)
		got := fmt.Sprint(err)
		if c := (chart{Trend: &spending.Trend{Period: period}}); err == nil {
			got = c.nameOf(0) + " to " + c.nameOf(int((period.To.Sub(period.From)-1)/period.Step))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", q, got, want)
		}
	}
}

func TestTheAxisOfTimeNamesTheLastDay(t *testing.T) {
	last := time.Date(2026, 7, 12, 0, 0, 0, 0, time.UTC)
	for days, want := range map[int]string{1: "12 Jul", 7: "6 Jul 8 Jul 10 Jul 12 Jul", 30: "18 Jun 26 Jun 4 Jul 12 Jul"} {
		period, _ := spending.Days(last.AddDate(0, 0, 1-days), last)
		var texts []string
		for _, m := range (chart{Trend: &spending.Trend{Period: period, Steps: make([]spending.Sums, days)}}).marks() {
			texts = append(texts, m.text)
		}
		if got := strings.Join(texts, " "); got != want {
			t.Errorf("%d days: got %q, want %q", days, got, want)
		}
	}
}

func TestABreakdownSumsWhatItDoesNotName(t *testing.T) {
	u := usageView{Trend: &spending.Trend{Models: map[string]index.Cost{}}}
	for i := range uint64(sharesShown + 2) {
		u.Models[fmt.Sprint("local/", i)] = index.Cost{OutputTokens: i + 1}
	}
	if shares := u.byModel(); len(shares) != sharesShown+1 || shares[sharesShown].name != "2 other models" || shares[sharesShown].Tokens() != 3 {
		t.Errorf("got %+v", shares)
	}
}
