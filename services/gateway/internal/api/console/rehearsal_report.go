package console

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// What a page of a rehearsal shows: missions, characters of an answer or a diff, and calls gained or lost.
const comparedPerPage, comparedLength, listedCalls = 20, 20_000, 20

// rehearsalReport is a page of a rehearsal. Loaded again, it reads only the comparisons that are new to it.
type rehearsalReport struct {
	missions.Review
	agent directory.Agent
	trial missions.Trial
	// changes are from the version that was the latest to the candidate.
	changes []settingChange
	choices url.Values
	// skipped counts the missions on the pages before this one.
	skipped  int
	compared []fragment
}

func (c *console) mountRehearsalReport() {
	const one = "/rehearsals/{rehearsal}"
	c.framed(agentRoute+one, "", func(s *shell) (templ.Component, error) {
		s.follow()
		report := &rehearsalReport{}
		return reportPage(s, report), report.load(c, s.visit, s.agent)
	})
	c.followedAgent(one, func(v *visit) func(survey.Activity) ([]fragment, error) {
		report := &rehearsalReport{}
		return func(agent survey.Activity) ([]fragment, error) {
			if err := report.load(c, v, agent.Agent); err != nil {
				return nil, err
			}
			return append([]fragment{fragmentOf("report", reportSummary(report)), fragmentOf("report-pages", reportPages(report))}, report.compared...), nil
		}
	})
	c.form(agentRoute+one+"/save", c.saveRehearsed)
	c.form(agentRoute+one+"/cancel", func(v *visit) (answer, error) {
		_, err := c.Rehearsals.Cancel(v.ctx, v.caller, v.agentID(), v.r.PathValue("rehearsal"))
		return answer{Notice: "Rehearsal canceled."}, err
	})
	c.form(agentRoute+one+"/delete", func(v *visit) (answer, error) {
		err := c.Rehearsals.Delete(v.ctx, v.caller, v.agentID(), v.r.PathValue("rehearsal"))
		return answer{Location: v.agentPath() + "/rehearsals", Notice: "Rehearsal deleted."}, err
	})
}

func (r *rehearsalReport) load(c *console, v *visit, agent directory.Agent) (err error) {
	defer budget.Release(v.ctx)
	id := v.r.PathValue("rehearsal")
	if r.agent = agent; r.choices == nil {
		if r.trial, err = c.Rehearsals.Trial(v.ctx, v.caller, v.agentID(), id); err != nil {
			return err
		}
		skipped, _ := wholeNumber(v.r.URL.Query().Get("skip"))
		r.changes, r.choices, r.skipped = settingChanges(r.trial.Base.Settings, r.trial.Candidate, nil), rehearsalChoices(v.r.URL.Query()), int(skipped)
	}
	if r.Review, err = c.Rehearsals.Review(v.ctx, v.caller, v.agentID(), id); err != nil {
		return err
	}
	shown := r.Ended[min(r.skipped, len(r.Ended)):min(r.skipped+comparedPerPage, len(r.Ended))]
	drawn, unread := map[string]string{}, []missions.Rehearsed{}
	for _, known := range r.compared {
		drawn[known.ID] = known.HTML
	}
	for _, one := range shown {
		if drawn[comparedID(one.SourceID())] == "" {
			unread = append(unread, one)
		}
	}
	for compared, err := range c.Rehearsals.Compare(v.ctx, r.Review, unread) {
		if err != nil {
			return err
		}
		drawn[comparedID(compared.ID)] = htmlOf(comparedView(agent, compared))
	}
	r.compared = nil
	for after, i := "", 0; i < len(shown); i++ {
		if id := comparedID(shown[i].SourceID()); drawn[id] != "" {
			r.compared, after = append(r.compared, fragment{ID: id, Parent: "compared", After: after, HTML: drawn[id]}), id
		}
	}
	return nil
}

func comparedID(missionID string) string { return "compared-" + missionID }

func (r *rehearsalReport) path() string { return rehearsalPath(r.agent, r.ID) }

func (r *rehearsalReport) pageLink(skip int, exists bool) string {
	if !exists {
		return ""
	}
	return r.path() + "?skip=" + strconv.Itoa(skip) + "&" + r.choices.Encode()
}

func (r *rehearsalReport) adjustLink() string {
	query := rehearsalChoices(r.choices)
	query.Set("from", r.ID)
	query.Set("last", cmp.Or(query.Get("last"), strconv.Itoa(r.Summary.Total)))
	return agentPath(r.agent) + "/rehearsals?" + query.Encode()
}

// unsavable says why the rehearsed instructions cannot be saved, and is empty if they can.
func (r *rehearsalReport) unsavable() string {
	if err := r.trial.Unsavable(r.agent.Settings); err != nil {
		return wordsFor(refusal.Of(err))
	} else if r.trial.Saved(r.agent.Settings) {
		return "Saved: the agent has these instructions."
	}
	return ""
}

func (c *console) saveRehearsed(v *visit) (answer, error) {
	agent, err := c.Rehearsals.Save(v.ctx, v.caller, v.agentID(), v.r.PathValue("rehearsal"))
	return answer{Location: v.agentPath() + "/versions", Notice: "Saved as version " + strconv.Itoa(agent.Version) + "."}, err
}

// comparedBadge gives a comparison's class and word.
func comparedBadge(compared api.Rehearsed) (tone, word string) {
	switch {
	case compared.Status != api.Completed:
		return "canceled", "Not compared"
	case compared.Diverged:
		return "failed", "Diverged"
	case compared.Changed:
		return "waiting", "Changed"
	}
	return "completed", "Same"
}

// effortFigures are the cost, the tokens and the model's time. Each is a dash where there is none.
func effortFigures(effort api.Effort) [3]string {
	figures := [3]string{"–", "–", "–"}
	if effort.Cost != nil {
		figures[0] = cents(*effort.Cost)
	}
	if tokens := effort.Usage.ContextTokens + effort.Usage.OutputTokens; tokens > 0 {
		figures[1] = compact(tokens)
	}
	if effort.Seconds > 0 {
		figures[2] = span(time.Duration(effort.Seconds * float64(time.Second)))
	}
	return figures
}

// turnDiffs reads a report's unified diff, which has every turn that differs. Each turn opens with two lines that name it.
func turnDiffs(unified string) (lines []diffLine) {
	classes := map[byte]string{'+': "added", '-': "removed", ' ': "same"}
	for line := range strings.Lines(clip(unified, comparedLength)) {
		line = strings.TrimSuffix(line, "\n")
		if turn, names := strings.CutPrefix(line, "+++ after, "); names {
			lines = append(lines, diffLine{class: "gap", text: capital(turn)})
		} else if line != "" && classes[line[0]] != "" && !strings.HasPrefix(line, "--- before, ") {
			lines = append(lines, diffLine{class: classes[line[0]], text: revealed(line[1:])})
		}
	}
	return lines
}
