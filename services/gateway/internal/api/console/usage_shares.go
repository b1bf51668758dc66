package console

import (
	"cmp"
	"slices"

	"github.com/houston/houston/services/gateway/internal/spending"
)

// sharesShown is how many agents or models a table names. One more row sums the rest.
const sharesShown = 25

// usageShare is a row of a breakdown. One that is no agent's has no link.
type usageShare struct {
	name, link string
	spending.Sums
}

func (u usageView) byAgent() []usageShare {
	var shares []usageShare
	named, removed := map[string]bool{}, usageShare{name: "Removed agents"}
	for _, agent := range u.agents {
		if sums := u.Agents[agent.Log.ID]; sums != nil {
			shares, named[agent.Log.ID] = append(shares, usageShare{agent.Name, u.linkToAgent(agent.Log.ID), *sums}), true
		}
	}
	for id, sums := range u.Agents {
		if !named[id] {
			removed.Include(*sums)
		}
	}
	if len(named) < len(u.Agents) {
		shares = append(shares, removed)
	}
	return largestShares(shares, "other agent")
}

func (u usageView) byModel() []usageShare {
	var shares []usageShare
	for model, cost := range u.Models {
		shares = append(shares, usageShare{name: cmp.Or(model, "Reported by programs"), Sums: spending.Sums{Cost: cost}})
	}
	return largestShares(shares, "other model")
}

func largestShares(shares []usageShare, noun string) []usageShare {
	slices.SortFunc(shares, func(a, b usageShare) int {
		return cmp.Or(b.Dollars.Compare(a.Dollars), cmp.Compare(b.Tokens(), a.Tokens()), cmp.Compare(b.Turns(), a.Turns()), cmp.Compare(a.name, b.name), cmp.Compare(a.link, b.link))
	})
	if len(shares) <= sharesShown {
		return shares
	}
	rest := usageShare{name: counted(len(shares)-sharesShown, noun)}
	for _, share := range shares[sharesShown:] {
		rest.Include(share.Sums)
	}
	return append(shares[:sharesShown], rest)
}
