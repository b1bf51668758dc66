//go:build chaos

package chaos

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// workerFacts is what an event says of workers' sessions, steps and usage.
type workerFacts struct {
	// session caused the event, as a part of one of its writes, or else is the one that it dismisses.
	session     string
	write, part uint32
	lost        bool
	// tool is the call's name, and failure the type of its error.
	tool, failure string
	hidden        bool
	// childInput is on the start of a delegation, and label on usage.
	childInput, label string
}

func workerFactsOf(event *eventsv1.Event) workerFacts {
	mark, start, end := event.GetMark(), event.GetToolStarted(), event.GetToolEnded()
	f := workerFacts{
		session: mark.GetSession() + event.GetDismissed().GetSession(), write: mark.GetWrite(), part: mark.GetPart(), lost: event.GetDismissed().GetLost(),
		tool: start.GetName() + end.GetName(), failure: end.GetFailureType(), hidden: mark.GetHidden(), label: event.GetReply().GetModel(),
	}
	var args struct{ Input string }
	if f.tool == "delegate" && json.Unmarshal([]byte(start.GetArgs()), &args) == nil {
		f.childInput = args.Input
	}
	return f
}

// storedRun is one input's work on workers. A turn that answers a person goes on with the run of the turn before.
type storedRun struct {
	input string
	turns []*storedTurn
	steps map[string]*storedStep
	// outcomes are all that the function must have got, and labels those of its usage.
	outcomes, labels []string
}

type storedStep struct {
	starts, ends []logged
	// before are the outcomes that were stored before its first event, and last is the kind of its last.
	before []string
	last   string
}

func (r *storedRun) last() *storedTurn { return r.turns[len(r.turns)-1] }

func (r *storedRun) completed() bool { return r.last().status() == api.Completed && !r.last().asks }

func (r *storedRun) add(e logged) {
	got := func(outcome string) { r.outcomes = append(r.outcomes, wordOf(outcome)) }
	if e.tool == payStep || e.tool == thinkStep {
		if r.steps[e.call] == nil {
			r.steps[e.call] = &storedStep{before: r.outcomes}
		}
		step := r.steps[e.call]
		if step.last = e.kind; e.kind == toolStarted {
			step.starts = append(step.starts, e)
		} else {
			step.ends = append(step.ends, e)
		}
	}
	switch {
	case e.kind == replied:
		r.labels = append(r.labels, e.label)
	case e.kind == toolEnded && e.failure != "":
		got(e.failure)
	case e.kind == toolEnded && !e.hidden:
		got(e.content)
	case e.kind == started && e.woken == nil && e.approval != nil:
		got(strconv.FormatBool(e.approval.GetApproved()))
	case e.kind == steered, e.kind == started && e.woken == nil && len(r.turns) > 1:
		got(e.input)
	}
}

func (w waiter) runs() (runs []*storedRun) {
	byTurn := map[turnID]*storedRun{}
	for _, e := range w.log {
		if turn := w.byID[e.turnID]; turn != nil && turn.start == e.position && turn.ran() {
			run := byTurn[turnID{e.mission, e.number - 1}]
			if run == nil || !run.last().asks {
				run = &storedRun{input: turn.input, steps: map[string]*storedStep{}}
				runs = append(runs, run)
			}
			run.turns, byTurn[e.turnID] = append(run.turns, turn), run
		}
		if run := byTurn[e.turnID]; run != nil {
			run.add(e)
		}
	}
	return runs
}

// poolRuns has those of all the agents on the pool.
func (h *history) poolRuns() (runs []*storedRun) {
	for _, w := range h.readWaits(h.pooled) {
		runs = append(runs, w.runs()...)
	}
	return runs
}

// deedsByKey has the runs of each step.
func (h *history) deedsByKey() map[string][]deed {
	deeds := map[string][]deed{}
	for _, d := range h.deeds {
		deeds[d.Key] = append(deeds[d.Key], d)
	}
	return deeds
}

// without takes one of each of some words from others.
func without(words, taken []string) []string {
	words = slices.Clone(words)
	for _, word := range taken {
		if i := slices.Index(words, word); i >= 0 {
			words = slices.Delete(words, i, i+1)
		}
	}
	return words
}

func sameWords(a, b []string) bool { return len(a) == len(b) && len(without(a, b)) == 0 }
