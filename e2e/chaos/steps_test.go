//go:build chaos

package chaos

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/worker"
)

// checkSteps is "every step once": a step that is not idempotent ran at most once, and after its intent was stored.
func checkSteps(h *history) (found findings) {
	steps := map[string]*storedStep{}
	for _, run := range h.poolRuns() {
		maps.Copy(steps, run.steps)
	}
	// A key is houston's word, so steps are told apart by what they were called with.
	paid := map[string]bool{}
	for _, d := range h.deeds {
		if d.Step != payStep {
			continue
		}
		call := d.Input + " after " + strings.Join(d.Given, " ")
		if step := steps[d.Key]; paid[call] {
			found.add("the payment of %s ran twice", call)
		} else if step == nil || len(step.starts) == 0 || h.jumps.earliest(step.starts[0].at) > d.at.Sub(h.began) {
			found.add("the payment of %s ran before its intent was stored", call)
		}
		paid[call] = true
	}
	for key, step := range steps {
		if len(step.ends) > 1 || (len(step.ends) == 1 && (len(step.starts) == 0 || step.last != toolEnded)) {
			found.add("the step %s has %d ends, or one that does not follow its starts", key, len(step.ends))
		}
	}
	return found
}

var saidWord, saidPiece = regexp.MustCompile(`\[[\w-]*\]`), regexp.MustCompile(`\(v\d+[ab]\)`)

func wordsIn(text string) (words []string) {
	for _, said := range saidWord.FindAllString(text, -1) {
		words = append(words, wordOf(said))
	}
	return words
}

// checkResults is "every result its own": a stored result is one that its step gave, and later steps and
// the run's result were made from what is stored.
func checkResults(h *history) (found findings) {
	deeds, runs := h.deedsByKey(), map[string]*storedRun{}
	for _, run := range h.poolRuns() {
		runs[run.input] = run
		for key, step := range run.steps {
			for _, end := range step.ends {
				if end.failure == "" && !slices.ContainsFunc(deeds[key], func(d deed) bool { return d.value == wordOf(end.content) }) {
					found.add("a step of %s has the result %s, which it never gave", run.input, end.content)
				}
			}
		}
		if run.completed() && !sameWords(wordsIn(run.last().result), run.outcomes) {
			found.add("%s answered %s, and its stored outcomes are %v", run.input, run.last().result, run.outcomes)
		}
	}
	for _, d := range h.deeds {
		run := runs[d.Input]
		if run == nil {
			found.add("a step of %s ran, and no turn did", d.Input)
			continue
		}
		stored := run.outcomes
		if step := run.steps[d.Key]; step != nil {
			stored = step.before
		}
		if unstored := without(d.Given, stored); len(unstored) > 0 {
			found.add("a step of %s was given %v, which was not stored before it", d.Input, unstored)
		}
	}
	return found
}

// workerLease is how long a worker may be silent. A fault that was healed so long before a step may have used that up.
const workerLease = 5 * time.Second

// checkUnknowns is "every doubt explained": an outcome is unknown only if the step's worker stopped, or was cut off.
func checkUnknowns(h *history) (found findings) {
	for _, run := range h.poolRuns() {
		for key, step := range run.steps {
			if !step.isUnknown() {
				continue
			}
			start, end := step.starts[0], step.ends[0]
			meant, told := h.intents[attempt{start.session, key}]
			asked := meant.at.Sub(h.began)
			explains := func(f fault) bool {
				own := slices.Contains(f.victims, meant.Worker)
				return f.from <= h.jumps.latest(end.at) && asked <= f.to+workerLease && (f.cutsWorkersOff() || (own && f.stopsWorker()))
			}
			if !told || start.session == end.session || !slices.ContainsFunc(h.faults, explains) {
				found.add("a step %s of %s, in %v, which %q asked for at %v, began at %v and is unknown at %v, and no fault explains that",
					start.tool, run.input, start.turnID, meant.Worker, asked, start.at, end.at)
			}
		}
	}
	return found
}

func (s *storedStep) isUnknown() bool {
	return len(s.starts) > 0 && len(s.ends) > 0 && s.ends[0].failure == worker.ErrOutcomeUnknown.Type
}

// stopsWorker is false of a drain that had time for its steps.
func (f fault) stopsWorker() bool {
	return f.role == "worker" && (f.kind != terminate || f.struck-f.from >= workerDrain)
}

// cutsWorkersOff is true of what can swallow one worker's heartbeats while another's arrive. No death can, and no runner's fault.
func (f fault) cutsWorkersOff() bool {
	return (f.role == "gateway" || f.role == "nats") && (f.kind == pause || f.kind == cut)
}

// checkOutputs is "every output once": the text that a client ends up with, and the usage, have all that a
// completed run made, and nothing twice.
func checkOutputs(h *history) (found findings) {
	missions, values := map[string]*mission{}, map[string]bool{}
	for _, a := range h.pooled {
		for _, m := range a.missions {
			missions[m.ID] = m
		}
	}
	for _, d := range h.deeds {
		values[d.value] = true
	}
	tokens := map[string]uint64{}
	for _, run := range h.poolRuns() {
		m := missions[run.last().mission]
		found, tokens[m.ID] = slices.Concat(found, run.wrongText(m.replay), run.wrongUsage(values)), tokens[m.ID]+uint64(len(run.labels))
	}
	for _, m := range missions {
		// A parent's count has its children's too.
		if len(m.Children) == 0 && m.Usage.OutputTokens != tokens[m.ID] {
			found.add("%s shows %d tokens, and its log has %d", m.ID, m.Usage.OutputTokens, tokens[m.ID])
		}
	}
	return found
}

// thoughts are the stored results of the steps that stream.
func (r *storedRun) thoughts() (values []string) {
	for _, step := range r.steps {
		if len(step.ends) > 0 && step.ends[0].tool == thinkStep {
			values = append(values, wordOf(step.ends[0].content))
		}
	}
	return values
}

// shown is the text of all the run's turns, as a client ends up with it.
func (r *storedRun) shown(replay []frame) string {
	earlier, text, turn := "", "", 1
	for _, f := range replay {
		// A steer does not begin the turn's text anew.
		if r.turns[0].number <= turn && turn <= r.last().number && f.Type != api.FrameUser {
			text = fold(text, f)
		}
		if f.Mission != nil {
			earlier, text, turn = earlier+text, "", f.Mission.Turn+1
		}
	}
	return earlier + text
}

func (r *storedRun) wrongText(replay []frame) (found findings) {
	var due []string
	for _, value := range r.thoughts() {
		due = append(due, piecesOf(value)...)
	}
	text := r.shown(replay)
	words, pieces := wordsIn(text), saidPiece.FindAllString(text, -1)
	if len(without(words, r.outcomes)) > 0 || (r.completed() && !slices.Equal(words, wordsIn(r.last().result))) {
		found.add("outside its steps %s shows %v, and its outcomes are %v", r.input, words, r.outcomes)
	}
	// A run that was ended early may show the text of a step with no end.
	if len(without(due, pieces)) > 0 || repeats(pieces) || (r.completed() && len(pieces) != len(due)) {
		found.add("the steps of %s show %v, and those that ended streamed %v", r.input, pieces, due)
	}
	return found
}

func repeats(words []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(words)))) < len(words)
}

// wrongUsage allows for that of a step's earlier tries, since their tokens were spent too.
func (r *storedRun) wrongUsage(values map[string]bool) (found findings) {
	due, outside := r.thoughts(), []string{}
	for i := range r.outcomes {
		outside = append(outside, usageLabel(r.input, i))
	}
	if r.completed() {
		due = append(due, outside...)
	}
	unmade := slices.ContainsFunc(without(r.labels, outside), func(label string) bool { return !values[label] })
	if unmade || repeats(r.labels) || len(without(due, r.labels)) > 0 {
		found.add("%s has the usage %v, and used %v", r.input, r.labels, due)
	}
	return found
}
