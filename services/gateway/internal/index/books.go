package index

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"log/slog"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/usd"
)

// Missions are counted from their first events, and calls from the books. Before any of those is freed, a posting
// states its account's sum. That replaces what an index has, so one that never saw them comes to the same.

const dayLength = len(time.DateOnly)

// Usage is an account's figures.
type Usage struct {
	*eventsv1.Figures
	// stated is the count of missions in the last posting that gave it.
	stated uint64
}

// Unstated reports whether an erasure would lose a count.
func (u Usage) Unstated() bool { return u.GetMissions() != u.stated }

// Count is what to state before that.
func (u Usage) Count() *eventsv1.Figures {
	return &eventsv1.Figures{Account: u.GetAccount(), Missions: u.GetMissions()}
}

func encodeAccount(a *eventsv1.Account) row {
	return row(a.GetDay() + a.GetAgent()).putText(a.GetScopeKey()).putText(a.GetScopeAgent()).putText(a.GetCredentialId())
}

func decodeUsage(account, r row) Usage {
	a := &eventsv1.Account{Day: string(account[:dayLength]), Agent: string(account[dayLength : dayLength+ids.Short])}
	account = account[dayLength+ids.Short:]
	a.ScopeKey, a.ScopeAgent, a.CredentialId = account.text(), account.text(), account.text()
	return Usage{stated: r.number(), Figures: &eventsv1.Figures{Account: a, Missions: r.number(), UnpricedTokens: r.number(), Usage: &eventsv1.Usage{
		ContextTokens: r.number(), OutputTokens: r.number(), CachedTokens: r.number(), CacheWriteTokens: r.number(), Estimated: r.flag(), Cost: r.text(),
	}}}
}

func (u Usage) encode() row {
	used := u.GetUsage()
	return row{}.putNumber(u.stated).putNumber(u.GetMissions()).putNumber(u.GetUnpricedTokens()).putNumber(used.GetContextTokens()).putNumber(used.GetOutputTokens()).
		putNumber(used.GetCachedTokens()).putNumber(used.GetCacheWriteTokens()).putFlag(used.GetEstimated()).putText(used.GetCost())
}

func (t tables) usageOf(org string, account row) Usage {
	return decodeUsage(account, t.usage.Get(append([]byte(org), account...)))
}

// spentKey has no agent for the whole organization, and no scope for the whole agent.
func spentKey(org, agentID, scope, day string) []byte {
	return append(row(org).putText(agentID).putText(scope), day...)
}

// changeUsage keeps what the budgets have spent true through a change of an account.
func (d *draft) changeUsage(a *eventsv1.Account, change func(*Usage)) {
	if len(a.GetDay()) != dayLength || !ids.Valid(a.GetAgent(), ids.Short) {
		return
	}
	org, account := d.agent.Org, encodeAccount(a)
	u := d.tables.usageOf(org, account)
	before := usd.Of(u.GetUsage().GetCost())
	change(&u)
	d.put(d.tables.usage, append([]byte(org), account...), u.encode())
	after := usd.Of(u.GetUsage().GetCost())
	if after == before {
		return
	}
	keys := [][]byte{spentKey(org, "", "", a.GetDay()), spentKey(org, a.GetAgent(), "", a.GetDay())}
	if a.GetScopeKey() != "" {
		keys = append(keys, spentKey(org, cmp.Or(a.GetScopeAgent(), a.GetAgent()), a.GetScopeKey(), a.GetDay()))
	}
	for _, key := range keys {
		d.put(d.tables.spent, key, []byte(usd.Of(string(d.tables.spent.Get(key))).Plus(after).Minus(before).String()))
	}
}

// begins reports whether an event is its mission's first. An index that is built while an erasure is freed
// may first see a later one, of another day or key.
func begins(event *eventsv1.Event) bool {
	if started := event.GetStarted(); started != nil {
		return event.GetTurn() <= 1 && started.GetEntry() == 0
	}
	// A later entry names the conversation and leaves out the time. One that is unreadable has neither.
	mission := event.GetQueued().GetMission()
	return mission.GetConversationId() == "" || mission.GetCreatedAt().GetSeconds() > 0
}

// count is for a mission's first event.
func (d *draft) count(mission *Mission, carried *eventsv1.Mission, event *eventsv1.Event) {
	account := books.AccountOf(d.agent, carried, event.GetActor(), event.GetTime().AsTime())
	mission.account = string(encodeAccount(account))
	d.changeUsage(account, func(u *Usage) { u.Missions++ })
}

func dayKey(org, day string) []byte { return []byte(org + day) }

// applyPosting is for the draft of a whole organization.
func (d *draft) applyPosting(message stream.Message) {
	posting, err := books.Read(message)
	if err != nil {
		slog.Error("a posting of the books is unreadable, and so is not counted", "subject", message.Subject, "position", message.Position)
	}
	open := func(figures *eventsv1.Figures) {
		if key := dayKey(d.agent.Org, figures.GetAccount().GetDay()); d.tables.days.Get(key) == nil {
			d.put(d.tables.days, key, binary.BigEndian.AppendUint64(nil, message.Position))
		}
	}
	for _, call := range posting.GetCalls() {
		open(call)
		d.changeUsage(call.GetAccount(), func(u *Usage) { books.Add(u.Figures, call) })
		d.addCost(call)
	}
	for _, count := range posting.GetCounts() {
		open(count)
		d.changeUsage(count.GetAccount(), func(u *Usage) { u.Missions, u.stated = count.GetMissions(), count.GetMissions() })
	}
	for _, total := range posting.GetTotals() {
		d.changeUsage(total.GetAccount(), func(u *Usage) { u.Figures, u.stated = total, total.GetMissions() })
	}
	for _, total := range posting.GetModelTotals() {
		d.changeCost(total, wholeDay, func(Cost) Cost { return costOf(total) })
	}
	if day := posting.GetCloses(); day != "" {
		d.dropHours(day)
		d.delete(d.tables.days, dayKey(d.agent.Org, day))
	}
	if alert := posting.GetAlert(); alert != nil {
		d.applyAlert(alert, message.Position)
	}
}

// SyncBooks returns once the index has all that was posted for the agent's organization before the call.
func (x *Index) SyncBooks(ctx context.Context, org events.Agent) error {
	head, err := x.log.Partition(org.Partition).Head(ctx, books.All(org))
	if err != nil {
		return err
	}
	return x.Reach(ctx, org.Partition, head)
}

// Spent is the cost from a day on: of the organization with no agent, of an agent with no scope, and otherwise of its scope.
func (s Snapshot) Spent(agentID, scope, from string) (sum usd.Amount) {
	cursor, prefix := s.tables.spent.Cursor(), spentKey(s.agent.Org, agentID, scope, "")
	for key, value := cursor.Seek(spentKey(s.agent.Org, agentID, scope, from)); bytes.HasPrefix(key, prefix); key, value = cursor.Next() {
		sum = sum.Plus(usd.Of(string(value)))
	}
	return sum
}

// UsageOf is the account in which a mission was counted, if it was.
func (s Snapshot) UsageOf(mission Mission) (Usage, bool) {
	if len(mission.account) < dayLength+ids.Short {
		return Usage{}, false
	}
	return s.tables.usageOf(s.agent.Org, row(mission.account)), true
}

// Usage gives an organization's accounts from one day to another, both included, in the order of days and agents.
// It takes a new snapshot for every so many, and has none while its caller works.
func (x *Index) Usage(org events.Agent, from, to string) iter.Seq2[[]Usage, error] {
	return func(yield func([]Usage, error) bool) {
		last := append(dayKey(org.Org, to), 0xff)
		for next := dayKey(org.Org, from); next != nil; {
			var page []Usage
			err := x.View(org, func(s Snapshot) {
				cursor := s.tables.usage.Cursor()
				key, value := cursor.Seek(next)
				for next = nil; key != nil && bytes.Compare(key, last) < 0; key, value = cursor.Next() {
					if len(page) == books.MaxFigures {
						next = bytes.Clone(key)
						break
					}
					page = append(page, decodeUsage(key[len(org.Org):], value))
				}
			})
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}

// OpenDay is one whose calls and counts no totals have replaced.
type OpenDay struct {
	Org events.Agent
	Day string
	// First is the position of the first of those.
	First uint64
}

// OpenDays lists those of the snapshot's organization or, with none, of its partition.
func (s Snapshot) OpenDays() (days []OpenDay) {
	for rest, first := range s.tables.days.From([]byte(s.agent.Org)) {
		key := s.agent.Org + string(rest)
		days = append(days, OpenDay{Org: events.Agent{Partition: s.agent.Partition, Org: key[:ids.Short], ID: "*"}, Day: key[ids.Short:], First: binary.BigEndian.Uint64(first)})
	}
	return days
}
