package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/survey"
)

const (
	// firstRehearsed is how many missions the editor offers to try: enough to show a pattern, and cheap.
	firstRehearsed = 10
	// restingListAge is how long a list in which no rehearsal runs is shown before it is read again.
	restingListAge = 5 * time.Second
)

var rehearsedStatuses = []labelled{{"", "Any"}, {string(api.Completed), "Completed"}, {string(api.Failed), "Failed"}}

// rehearsalChoices are the editor's fields that choose the missions and the judge. A report's address keeps
// them, so that another try is made on the same missions.
func rehearsalChoices(all url.Values) url.Values {
	kept := url.Values{}
	for _, name := range []string{"last", "status", "scope", "q", "judge"} {
		if value := all.Get(name); value != "" {
			kept.Set(name, value)
		}
	}
	return kept
}

// rehearsalEditor is the form that begins one.
type rehearsalEditor struct {
	instructions string
	choices      url.Values
	// from is the rehearsal that is being adjusted, if any, and outdated how the agent's instructions have changed since that began.
	from     string
	outdated []settingChange
}

// rehearsalRow is one of an agent's earlier rehearsals.
type rehearsalRow struct {
	api.Rehearsal
	// tried says what it changed, and by who began it.
	tried, by string
}

// rehearsalList keeps what it has read of each rehearsal's candidate, which never changes.
type rehearsalList struct {
	rows   []rehearsalRow
	readAt time.Time
}

func (c *console) mountRehearsals() {
	c.framed(agentRoute+"/rehearsals", "", c.rehearsalsPage)
	c.followedAgent("/rehearsals", func(v *visit) func(survey.Activity) ([]fragment, error) {
		list := &rehearsalList{}
		return func(agent survey.Activity) ([]fragment, error) {
			err := list.load(c, v)
			return []fragment{fragmentOf("rehearsals", rehearsalListView(agent.Agent, list.rows))}, err
		}
	})
	c.form(agentRoute+"/rehearsals", c.startRehearsal)
	c.mountRehearsalReport()
}

func (c *console) rehearsalsPage(s *shell) (templ.Component, error) {
	s.follow()
	query, list := s.r.URL.Query(), &rehearsalList{}
	editor := rehearsalEditor{instructions: s.agent.Settings.GetInstructions(), choices: rehearsalChoices(query), from: query.Get("from")}
	if editor.from != "" {
		trial, err := c.Rehearsals.Trial(s.ctx, s.caller, s.agentID(), editor.from)
		if err != nil {
			return nil, err
		} else if editor.instructions = trial.Candidate.GetInstructions(); editor.instructions != s.agent.Settings.GetInstructions() {
			editor.outdated = instructionChanges(trial.Base.Settings, s.agent.Settings)
		}
	}
	err := list.load(c, s.visit)
	return rehearsalsPage(s, editor, list.rows), err
}

func instructionChanges(before, after *eventsv1.Settings) []settingChange {
	return settingChanges(&eventsv1.Settings{Instructions: before.GetInstructions()}, &eventsv1.Settings{Instructions: after.GetInstructions()}, nil)
}

func (l *rehearsalList) load(c *console, v *visit) error {
	if time.Since(l.readAt) < restingListAge && !slices.ContainsFunc(l.rows, func(row rehearsalRow) bool { return row.Status == api.Running }) {
		return nil
	}
	list, err := c.Rehearsals.List(v.ctx, v.caller, v.agentID())
	if err != nil {
		return err
	}
	names, err := c.userNames(v)
	var rows []rehearsalRow
	for _, rehearsal := range list.Rehearsals {
		row := rehearsalRow{Rehearsal: rehearsal}
		if at := slices.IndexFunc(l.rows, func(known rehearsalRow) bool { return known.ID == row.ID }); at >= 0 {
			row.tried, row.by = l.rows[at].tried, l.rows[at].by
		} else if trial, err := c.Rehearsals.Trial(v.ctx, v.caller, v.agentID(), row.ID); err == nil {
			row.tried, row.by = triedIn(trial), cmp.Or(names[trial.UserID], formerMember)
		} else if refusal.Of(err).Status == http.StatusNotFound { // It was just deleted.
			continue
		} else {
			return err
		}
		rows = append(rows, row)
	}
	l.rows, l.readAt = rows, time.Now()
	return err
}

func triedIn(trial missions.Trial) string {
	var names []string
	for _, change := range settingChanges(trial.Base.Settings, trial.Candidate, nil) {
		names = append(names, change.name)
	}
	if len(names) == 0 {
		return "Version " + strconv.Itoa(trial.Base.Number) + ", unchanged"
	}
	return settingList(names) + ", against version " + strconv.Itoa(trial.Base.Number)
}

func (c *console) startRehearsal(v *visit) (answer, error) {
	last, valid := wholeNumber(v.form.Get("last"))
	if !valid || last < 1 || last > api.MaxRehearsed {
		return answer{}, refusal.Invalid("the number of missions must be a whole number from 1 to %s", grouped(api.MaxRehearsed))
	}
	agent, err := c.Directory.Agent(v.ctx, v.caller, v.agentID())
	if err != nil {
		return answer{}, err
	}
	seen, _ := wholeNumber(v.form.Get("version"))
	basis, err := c.Directory.Version(v.ctx, agent, int(seen))
	if err != nil {
		return answer{}, err
	}
	// Saving would undo a change that was made during the editing. So that is shown first, and the next press goes on.
	if changes := instructionChanges(basis.Settings, agent.Settings); len(changes) > 0 {
		return answer{Fragments: []fragment{fragmentOf("rehearsal-basis", rehearsalBasis(agent, changes))}, Notice: "Not started: someone changed the instructions.", Unfinished: true}, nil
	}
	instructions := v.form.Get("instructions")
	started, err := c.Rehearsals.Start(v.ctx, v.caller, v.agentID(), missions.RehearsalRequest{
		RehearsalRequest: api.RehearsalRequest{Last: int(last), Instructions: &instructions, Judge: v.form.Get("judge")},
		Query:            missions.Query{Status: api.Status(v.form.Get("status")), Scope: v.form.Get("scope"), Words: v.form.Get("q")},
		IdempotencyKey:   v.r.Header.Get("Idempotency-Key"),
	})
	return answer{Location: rehearsalPath(agent, started.ID) + "?" + rehearsalChoices(v.form).Encode()}, err
}

func rehearsalPath(agent directory.Agent, id string) string {
	return agentPath(agent) + "/rehearsals/" + id
}

// outcomeOfRehearsal sums up those of its missions that are done.
func outcomeOfRehearsal(summary api.RehearsalSummary) string {
	words := grouped(summary.Changed) + " changed, " + grouped(summary.Same) + " the same"
	if summary.Failed > 0 {
		words += ", " + grouped(summary.Failed) + " not compared"
	}
	return words
}
