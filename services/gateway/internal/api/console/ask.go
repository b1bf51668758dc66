package console

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/files"
	"github.com/houston/houston/services/gateway/internal/missions"
)

const carryOut = "Carry out the plan."

// ask is what a mission wants of a person.
type ask struct {
	// path is that of the mission's page.
	path    string
	mission api.Mission
	calls   []askedCall
	// files is a digest of the files with which the calls were compared.
	files string
	// item is the id of its item in the inbox, if that is where the card is.
	item string
	// outdated says that an approval was held back, since a file had changed.
	outdated bool
}

// askedCall is a call that waits for approval. Its change is nil unless it is to a file.
type askedCall struct {
	id, tool string
	args     argument
	change   *fileChange
}

// readAsk gives nil for a mission that waits for nobody. It may read files, so call it once for each ending.
func (c *console) readAsk(v *visit, agentPath string, mission api.Mission) *ask {
	return newAsk(agentPath, mission, func(path string) (files.Peeked, error) {
		defer budget.Release(v.ctx) // The page may stay open for hours.
		return c.Files.Peek(v.ctx, v.caller, mission.AgentSlug, mission.ID, path, comparedSize)
	})
}

func newAsk(agentPath string, mission api.Mission, peek func(path string) (files.Peeked, error)) *ask {
	if mission.PendingInteraction == nil {
		return nil
	}
	a := &ask{path: agentPath + "/missions/" + mission.ID, mission: mission}
	digest := sha256.New()
	preview := newPreview(func(path string) (draftFile, error) {
		file, err := peek(path)
		_, _ = fmt.Fprintln(digest, file.SHA256, err == nil) // It cannot fail.
		return draftFile{exists: file.Exists, size: file.Size, content: file.Content}, err
	})
	for i, step := range a.pending(api.InteractionApproval) {
		call := askedCall{id: step.ID, tool: step.Tool, args: argumentsOf(step.Args)}
		// A worker or a program has no provider, and may give any meaning to the name of one of houston's tools.
		if mission.Provider != "" && i < comparedCalls {
			call.change = preview.next(call.tool, call.args)
		}
		a.calls = append(a.calls, call)
	}
	a.files = fmt.Sprintf("%.12x", digest.Sum(nil))
	return a
}

func (a *ask) pending(kind string) []api.Interaction {
	return slices.DeleteFunc(slices.Clone(a.mission.PendingInteraction.Steps), func(step api.Interaction) bool { return step.Kind != kind })
}

// alone reports whether no conversation stands above the card, which then shows the question or the plan itself.
func (a *ask) alone() bool { return a.item != "" }

func (a *ask) has(kind string) bool { return len(a.pending(kind)) > 0 }

// interactionID stands for all that the ending asks.
func (a *ask) interactionID() string { return a.mission.PendingInteraction.Steps[0].ID }

// id is the card's. No other ask has it, so nothing that was typed or ticked passes on to the next.
func (a *ask) id() string {
	return fmt.Sprintf("ask-%.8x", sha256.Sum256([]byte(a.mission.ID+a.interactionID())))
}

func (a *ask) heading() string {
	switch question := a.has(api.InteractionQuestion); {
	case len(a.calls) > 0 && question:
		return "The agent has a question, and needs your approval"
	case len(a.calls) > 0:
		return "The agent needs your approval"
	case question:
		return "The agent waits for your answer"
	}
	return "The plan is ready"
}

// verdicts are the labels of the buttons that approve and decline.
func (a *ask) verdicts() (approve, decline string) {
	if approve, decline = "approve", "decline"; len(a.calls) > 1 {
		approve, decline = "approve those ticked", "decline all"
	}
	if a.has(api.InteractionQuestion) {
		return "Answer and " + approve, "Answer and " + decline
	}
	return capital(approve), capital(decline)
}

// answerAsk takes the card's form. All of it is one turn, which starts only if the mission still waits for what the card showed.
func (c *console) answerAsk(v *visit) (answer, error) {
	var done answer
	if item := v.form.Get("item"); item != "" {
		done.Fragments = []fragment{{ID: item}} // The stream would take up to a second to remove it.
	}
	if v.form.Get("verdict") == "dismiss" {
		done.Notice = "Dismissed."
		return done, c.Missions.Dismiss(v.ctx, v.caller, v.agentID(), v.missionID(), v.form.Get("asked"))
	}
	request, notice, err := requestOf(v.form)
	if err != nil {
		return answer{}, err
	}
	if slices.ContainsFunc(request.Approvals, func(given api.Approval) bool { return given.Approved }) {
		if now, err := c.outdatedAsk(v); err != nil {
			return answer{}, err
		} else if now != nil {
			return answer{Fragments: []fragment{fragmentOf(now.id(), askCard(now))}}, nil
		}
	}
	request.MissionID, request.IdempotencyKey = v.missionID(), v.r.Header.Get("Idempotency-Key")
	_, err = c.Missions.Start(v.ctx, v.caller, v.agentID(), request)
	done.Notice = notice
	return done, err
}

// outdatedAsk gives the form's ask anew, if it still waits but its files are no longer those that it showed.
func (c *console) outdatedAsk(v *visit) (*ask, error) {
	mission, err := c.Missions.Get(v.ctx, v.caller, v.agentID(), v.missionID())
	if err != nil {
		return nil, err
	}
	now := c.readAsk(v, v.agentPath(), mission)
	if now == nil || now.interactionID() != v.form.Get("asked") || now.files == v.form.Get("files") {
		return nil, nil
	}
	now.outdated, now.item = true, v.form.Get("item")
	return now, nil
}

// requestOf reads a card's form, and says what to confirm. Ctrl+Enter sends one with no verdict.
func requestOf(form url.Values) (r missions.Request, notice string, err error) {
	r.Answers, r.Input, r.Approvals = form.Get("asked"), form.Get("input"), approvalsOf(form)
	verdict, typed := form.Get("verdict"), strings.TrimSpace(r.Input) != ""
	switch {
	case r.Answers == "":
		return r, "", refusal.Invalid("this form does not say what it answers: reload the page")
	case form.Has("question") && !typed:
		return r, "", refusal.Invalid("type your answer first")
	case len(r.Approvals) > 0 && verdict == "decline":
		return r, "Declined.", nil
	case len(r.Approvals) > 0 && verdict != "approve":
		return r, "", refusal.Invalid("press one of the buttons, to approve or to decline")
	case len(r.Approvals) > 0 && !form.Has("ticked"):
		return r, "", refusal.Invalid("tick a call to approve, or decline them all")
	case len(r.Approvals) > 0:
		return r, "Approved.", nil
	case form.Has("question"):
		return r, "Answered.", nil
	case verdict == "execute" && typed:
		return r, "", refusal.Invalid("the plan does not have the changes that you typed: send them first, or clear them")
	case verdict == "execute":
		r.Input, r.Mode = carryOut, "execute"
		return r, "The agent will carry out the plan.", nil
	case !typed:
		return r, "", refusal.Invalid("type what should change first")
	}
	r.Mode = "plan"
	return r, "The agent will revise the plan.", nil
}

// approvalsOf answers every call that the form showed, and approves only those that it ticked.
func approvalsOf(form url.Values) (approvals []api.Approval) {
	ticked := map[string]bool{}
	for _, id := range form["ticked"] {
		ticked[id] = form.Get("verdict") == "approve"
	}
	for _, id := range form["shown"] {
		approvals = append(approvals, api.Approval{ID: id, Approved: ticked[id]})
	}
	return approvals
}
