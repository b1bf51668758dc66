package index

import (
	"iter"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/usd"
)

// The books' calls are summed a second time, by agent and model alone, since there may be an account for each mission.
// A day is also summed by the hour until it is closed, which frees the calls that tell the hours.

// wholeDay stands for an hour in the sums of a day.
const wholeDay = 24

// Cost is what some calls have used.
type Cost struct {
	ContextTokens, OutputTokens, UnpricedTokens uint64
	// Dollars are those of the tokens that have a price, and Priced says that some have.
	Dollars usd.Amount
	Priced  bool
}

// Tokens counts those read and written.
func (c Cost) Tokens() uint64 { return c.ContextTokens + c.OutputTokens }

// Plus adds that of other calls.
func (c Cost) Plus(more Cost) Cost {
	return Cost{
		c.ContextTokens + more.ContextTokens, c.OutputTokens + more.OutputTokens, c.UnpricedTokens + more.UnpricedTokens,
		c.Dollars.Plus(more.Dollars), c.Priced || more.Priced,
	}
}

func costOf(figures *eventsv1.Figures) Cost {
	used := figures.GetUsage()
	return Cost{used.GetContextTokens(), used.GetOutputTokens(), figures.GetUnpricedTokens(), usd.Of(used.GetCost()), used.GetCost() != ""}
}

// stated is the cost as the books state it.
func (c Cost) stated() string {
	if !c.Priced {
		return ""
	}
	return c.Dollars.String()
}

func (c Cost) encode() row {
	return row{}.putNumber(c.ContextTokens).putNumber(c.OutputTokens).putNumber(c.UnpricedTokens).putText(c.stated())
}

func decodeCost(r row) Cost {
	c := Cost{ContextTokens: r.number(), OutputTokens: r.number(), UnpricedTokens: r.number()}
	stated := r.text()
	c.Dollars, c.Priced = usd.Of(stated), stated != ""
	return c
}

func costsPrefix(org, day string, hourly bool) []byte {
	return append(row(org).putFlag(hourly), day...)
}

func (d *draft) addCost(call *eventsv1.Figures) {
	added := costOf(call)
	for _, hour := range [...]uint32{min(call.GetHour(), wholeDay-1), wholeDay} {
		d.changeCost(call, hour, added.Plus)
	}
}

func (d *draft) changeCost(of *eventsv1.Figures, hour uint32, change func(Cost) Cost) {
	account := of.GetAccount()
	if len(account.GetDay()) != dayLength || !ids.Valid(account.GetAgent(), ids.Short) {
		return
	}
	key := string(append(costsPrefix(d.agent.Org, account.GetDay(), hour != wholeDay), byte(hour))) + account.GetAgent() + of.GetModel()
	cost, held := d.costs[key]
	if !held {
		cost = decodeCost(d.tables.costs.Get([]byte(key)))
	}
	if d.costs == nil {
		d.costs = map[string]Cost{}
	}
	d.costs[key] = change(cost)
}

func (d *draft) storeCosts() {
	for key, cost := range d.costs {
		d.put(d.tables.costs, []byte(key), cost.encode())
	}
	clear(d.costs)
}

func (d *draft) dropHours(day string) {
	d.storeCosts()
	prefix := costsPrefix(d.agent.Org, day, true)
	var keys []string // A cursor does not survive a change.
	for rest := range d.tables.costs.From(prefix) {
		keys = append(keys, string(prefix)+string(rest))
	}
	for _, key := range keys {
		d.delete(d.tables.costs, []byte(key))
	}
}

// ModelCost is what one agent has used of one model, which is empty for a program.
type ModelCost struct {
	// Hour is that of the day, in sums by the hour.
	Hour           int
	AgentID, Model string
	Cost
}

// Costs gives those of the organization's wanted agents on a day. A day that is closed has none by the hour.
func (s Snapshot) Costs(day string, hourly bool, wanted func(agentID string) bool) iter.Seq[ModelCost] {
	return func(yield func(ModelCost) bool) {
		for key, value := range s.tables.costs.From(costsPrefix(s.agent.Org, day, hourly)) {
			agentID, model := string(key[1:1+ids.Short]), key[1+ids.Short:]
			if wanted(agentID) && !yield(ModelCost{int(key[0]) % wholeDay, agentID, string(model), decodeCost(value)}) {
				return
			}
		}
	}
}

// ModelTotals is what to state before a day's calls are freed.
func (s Snapshot) ModelTotals(day string) (totals []*eventsv1.Figures) {
	for c := range s.Costs(day, false, func(string) bool { return true }) {
		totals = append(totals, &eventsv1.Figures{
			Account: &eventsv1.Account{Day: day, Agent: c.AgentID}, Model: c.Model, UnpricedTokens: c.UnpricedTokens,
			Usage: &eventsv1.Usage{ContextTokens: c.ContextTokens, OutputTokens: c.OutputTokens, Cost: c.stated()},
		})
	}
	return totals
}
