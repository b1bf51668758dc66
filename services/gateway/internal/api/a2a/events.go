package a2a

import (
	"encoding/json"
	"sort"
	"time"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
)

func (x exchange) artifactUpdate(mission api.Mission, parts []part, c chunk) any {
	v := x.version
	return v.event("artifactUpdate", artifactUpdate{about: v.about(mission, "artifact-update"), Artifact: v.artifact(mission, parts), Append: c.adds, LastChunk: c.last})
}

// finish sends the rest of a turn's result, and its status. Data cannot be sent in pieces, so it is left
// out if it is too large for an event. The text has it too.
func (x exchange) finish(ended api.Mission, text *fold) {
	data := x.artifactUpdate(ended, x.version.data(ended.Output), chunk{adds: true, last: true})
	sendsData := ended.Output != nil && x.reply.fits(data)
	text.emit = func(c chunk) {
		c.last = c.last && !sendsData
		x.reply.result(x.artifactUpdate(ended, x.version.parts(c.text), c))
	}
	if text.finish(ended); sendsData {
		x.reply.result(data)
	}
	x.reply.result(x.finalUpdate(ended, metadata{Shortened: ended.Output != nil && !sendsData, answered: text.stale}))
}

// open sends a stream's task, and reports whether that had its state. One that is too large for an event first loses
// its oldest messages. If it has ended, it is then shown as it began, so that the client reads on and gets it in updates.
func (x exchange) open(mission api.Mission) (whole bool, err error) {
	shown, err := x.showWithHistory(mission)
	fits := func() bool { return x.reply.fits(x.version.event("task", shown)) }
	history := shown.History
	if whole = true; err == nil && !fits() {
		if shown.History = history[:0]; !fits() && !mission.Status.Active() {
			mission.Status, mission.PendingInteraction, whole = api.Running, nil, false
			shown, err = x.show(mission)
		}
		if !fits() {
			shown.Metadata = metadata{Scope: mission.Scope, Shortened: true}
		}
		oldest := sort.Search(len(history), func(from int) bool {
			shown.History = history[from:]
			return fits()
		})
		shown.History = history[oldest:]
	}
	if err == nil {
		x.reply.result(x.version.event("task", shown))
	}
	return whole, err
}

// shortMessage is how many characters stay of a status message that is too large for an event.
const shortMessage = 4000

// finalUpdate tells how a turn ended. A status cannot be sent in pieces, so one that is too large
// leaves out first what the steps repeat of the result, and then the end of its message.
func (x exchange) finalUpdate(ended api.Mission, news metadata) any {
	v := x.version
	news.PendingInteraction, news.Warnings = ended.PendingInteraction, ended.Warnings
	update := &statusUpdate{
		about: v.about(ended, "status-update"), Status: v.status(ended, ended.CompletedAt.Time),
		Final: pick(v, new(true), nil), Metadata: news,
	}
	event := v.event("statusUpdate", update)
	if x.reply.fits(event) {
		return event
	}
	update.Metadata = metadata{PendingInteraction: outline(ended.PendingInteraction), Shortened: true, answered: news.answered}
	if message := update.Status.Message; message != nil && !x.reply.fits(event) {
		message.Parts = v.parts(view.Clip(*message.Parts[0].Text, shortMessage) + "… (shortened: get the task for all of it)")
	}
	return event
}

// outline keeps what it takes to answer each step. Arguments go whole, so that nobody approves a part.
func outline(pending *api.PendingInteraction) *api.PendingInteraction {
	if pending == nil {
		return nil
	}
	var steps []api.Interaction
	for _, step := range pending.Steps {
		steps = append(steps, api.Interaction{Kind: step.Kind, ID: step.ID, Tool: step.Tool})
	}
	return &api.PendingInteraction{Steps: steps, ExpiresAt: pending.ExpiresAt}
}

// waitUpdate tells what a task waits for, or with nil that its wait is over.
func (x exchange) waitUpdate(mission api.Mission, wait json.RawMessage) any {
	if wait == nil {
		wait = json.RawMessage("null")
	}
	mission.Waiting = nil
	_ = json.Unmarshal(wait, &mission.Waiting) // It was encoded from one.
	return x.workingUpdate(mission, metadata{Waiting: wait})
}

// workingUpdate tells that a task has left the queue, or has news in its metadata.
func (x exchange) workingUpdate(running api.Mission, news metadata) any {
	v := x.version
	return v.event("statusUpdate", statusUpdate{
		about: v.about(running, "status-update"), Status: v.status(running, time.Now()), Final: pick(v, new(false), nil), Metadata: news,
	})
}
