package console

import (
	"strconv"
	"strings"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/usd"
	"github.com/houston/houston/services/gateway/internal/quota"
)

var windowNames = map[string]string{"day": "today", "week": "this week", "month": "this month"}

// standingOf gives a budget's class, and a word once it is worth one.
func standingOf(budget api.Budget) (tone, word string) {
	switch {
	case quota.IsSpent(budget):
		return "failed", "Exceeded"
	case quota.IsNearlySpent(budget):
		return "waiting", "Nearly spent"
	}
	return "running", ""
}

func percentSpent(budget api.Budget) int {
	if quota.IsSpent(budget) { // As one of $0 always is.
		return 100
	}
	return int(100 * budget.Spent.Float() / budget.USD.Float())
}

// cents cuts an amount and never rounds it up, or a budget with room left could read as spent. One under $1 keeps four decimals.
func cents(amount usd.Amount) string {
	whole, fraction, _ := strings.Cut(amount.String(), ".")
	number, _ := strconv.Atoi(whole) // An amount is bounded.
	if fraction += "0000"; number > 0 {
		return "$" + grouped(number) + "." + fraction[:2]
	} else if fraction[:4] == "0000" && amount.Float() > 0 {
		return "<$0.0001"
	}
	return "$0." + fraction[:2] + strings.TrimRight(fraction[2:4], "0")
}
