// Package books stores what organizations have used, beside their agents' logs, so that erasing a mission refunds nothing.
//
// Each subject is its own guard. A runner has one for its calls, so runners never race.
package books

import (
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/usd"
)

// Calls is the subject of one runner's calls for the agent's organization. With "*" it matches all runners'.
func Calls(org events.Agent, runnerID string) string { return subject(org, "calls."+runnerID) }

// Counts is the subject of an agent's counts of missions.
func Counts(agent events.Agent) string { return subject(agent, "counts."+agent.ID) }

// Totals is the subject of the totals of the agent's organization.
func Totals(org events.Agent) string { return subject(org, "totals") }

// Alerts is the subject of the alerts of the agent's organization.
func Alerts(org events.Agent) string { return subject(org, "alerts") }

// All matches all the books of the agent's organization.
func All(org events.Agent) string { return subject(org, ">") }

func subject(org events.Agent, rest string) string {
	return layout.BooksSubject(org.Partition, org.Org+"."+rest)
}

// OrgOf names the organization whose books have a subject, if any do.
func OrgOf(partition int, subject string) (_ events.Agent, found bool) {
	rest, found := strings.CutPrefix(subject, layout.BooksSubject(partition, ""))
	org, _, _ := strings.Cut(rest, ".")
	return events.Agent{Partition: partition, Org: org, ID: "*"}, found && ids.Valid(org, ids.Short)
}

// Day is how an account names the UTC day that holds a time.
func Day(at time.Time) string { return at.UTC().Format(time.DateOnly) }

// AccountOf is the one to which a mission's work at a time belongs. A rehearsal's is its agent's.
func AccountOf(agent events.Agent, mission *eventsv1.Mission, actor *eventsv1.Actor, at time.Time) *eventsv1.Account {
	if mission.GetRehearsal() != nil {
		agent = agent.Twin()
	}
	account := &eventsv1.Account{Day: Day(at), Agent: agent.ID, CredentialId: actor.GetCredentialId()}
	if account.ScopeAgent, account.ScopeKey = events.PayingScope(agent.ID, mission); account.ScopeAgent == agent.ID {
		account.ScopeAgent = ""
	}
	return account
}

// Write stores a posting if head is the position of its subject's last.
func Write(subject string, head uint64, posting *eventsv1.Posting) stream.Write {
	data, _ := protojson.Marshal(posting) // Its strings are valid UTF-8.
	return stream.Write{Subject: subject, Guard: subject, Head: head, OperationID: ids.New(ids.Long), Data: data}
}

// Read gives an empty posting, with the error, for one that is damaged.
func Read(message stream.Message) (*eventsv1.Posting, error) {
	posting := &eventsv1.Posting{}
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(message.Data, posting); err != nil {
		return &eventsv1.Posting{}, err
	}
	return posting, nil
}

// Add adds figures to a sum, whose cost is that of the tokens that have a price.
func Add(sum, more *eventsv1.Figures) {
	before, added := sum.GetUsage().GetCost(), more.GetUsage().GetCost()
	sum.Missions, sum.UnpricedTokens = sum.GetMissions()+more.GetMissions(), sum.GetUnpricedTokens()+more.GetUnpricedTokens()
	if sum.Usage = events.AddUsage(sum.GetUsage(), more.GetUsage()); before+added != "" {
		sum.Usage.Cost = usd.Of(before).Plus(usd.Of(added)).String()
	}
}

// maxModel is how many bytes of a model's name are kept.
const maxModel = 120

// Call is what a reply adds to an account, at a time of that account's day.
func Call(account *eventsv1.Account, reply *eventsv1.Reply, at time.Time) *eventsv1.Figures {
	usage := reply.GetUsage()
	call := &eventsv1.Figures{Account: account, Usage: usage, Hour: uint32(at.UTC().Hour())}
	if reply.GetProvider() != "" {
		model := strings.TrimSuffix(reply.GetProvider()+"/"+reply.GetModel(), "/")
		call.Model = strings.ToValidUTF8(model[:min(len(model), maxModel)], "")
	}
	if events.Unpriced(usage) {
		call.UnpricedTokens = usage.GetContextTokens() + usage.GetOutputTokens()
	}
	return call
}
