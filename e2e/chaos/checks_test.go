//go:build chaos

package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

type findings []string

func (f *findings) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// checkEndings is the second check: every acknowledged start or message is run, read or withdrawn
// once, and each turn is ended once, with its own result or for a cause that the faults explain.
func checkEndings(h *history) (found findings) {
	for _, a := range h.everyAgent() {
		log, stored := read(a.log), map[string]turnID{}
		found = append(found, log.flaws...)
		for _, entry := range log.entries {
			if entry.left == open {
				found.add("%s never left the queue", entry.input)
			}
		}
		for _, turn := range a.turns() {
			for _, input := range append(turn.heard(), turn.withdrawn...) {
				if earlier, twice := stored[input]; twice && input != "" && !turn.scheduled {
					found.add("%s went to both %v and %v", input, earlier, turn.turnID)
				}
				stored[input] = turn.turnID
			}
			switch {
			case len(turn.endings) != 1:
				found.add("%v has the endings %v", turn.turnID, turn.endings)
			case turn.status() == api.Completed && turn.result != turn.lastHeard() && !turn.asks && !turn.answers && !a.kind.onWorkers():
				found.add("%v answered %q to %q", turn.turnID, turn.result, turn.lastHeard())
			case turn.status() == api.Failed && !explained(a.kind, turn):
				found.add("%v failed: %s", turn.turnID, turn.cause)
			}
		}
		for _, r := range a.requests {
			if turn, ok := stored[r.input]; r.verb == startTurn && r.status == http.StatusAccepted && (!ok || turn.mission != r.answer.mission) {
				found.add("%s was acknowledged as %v, and is lost", r.input, r.answer.turnID)
			}
		}
		for _, m := range a.missions {
			if n := len(m.turns); n == 0 || viewOf(m.Mission) != (view{m.turns[n-1].turnID, m.turns[n-1].status()}) {
				found.add("the API shows %v, and the log has %+v", viewOf(m.Mission), m.turns)
			}
		}
	}
	return found
}

func explained(kind agentKind, turn storedTurn) bool {
	if strings.Contains(turn.cause, "workers stopped while running this turn") {
		return turn.workersLost >= events.MaxRunners-1
	}
	return turn.claims > 1 && (strings.Contains(turn.cause, "runners stopped while running this turn") ||
		(kind == unsafeAgent && strings.Contains(turn.cause, "outcome is unknown")))
}

// checkStreams is the third check: what a client pieced together is, byte for byte, that part of
// a fresh replay, which has each message and ending of the log and no step twice, and a completed
// turn's text adds up to its result. The text and results of workers have checks of their own.
func checkStreams(h *history) (found findings) {
	for _, a := range h.everyAgent() {
		replays := map[string][]frame{}
		for _, m := range a.missions {
			replays[m.ID] = m.replay
			if got, want := outlineOfFrames(m.replay), outlineOfTurns(m.turns); !slices.Equal(got, want) {
				found.add("the frames of %s tell of %q, and the log of %q", m.ID, got, want)
			}
			text := ""
			for i, f := range m.replay {
				if i > 0 && f.Type == m.replay[i-1].Type && bytes.Equal(f.Data, m.replay[i-1].Data) && (f.Type == api.FrameToolStart || f.Type == api.FrameToolEnd) {
					found.add("%s has the %s %s twice", f.TurnID, f.Type, f.Data)
				}
				if text = fold(text, f); f.Mission != nil && f.Mission.Status == api.Completed && text != f.Mission.Result && !a.kind.onWorkers() {
					found.add("the frames of %s add up to %q, and its result is %q", f.TurnID, text, f.Mission.Result)
				}
			}
		}
		for _, w := range a.watches {
			want := slices.DeleteFunc(slices.Clone(replays[w.turn.mission]), func(f frame) bool { return f.Seq <= w.after })
			want = want[:1+slices.IndexFunc(want, func(f frame) bool { return f.Mission != nil && f.Mission.Turn == w.turn.number })]
			lines := lines
			if w.began < h.upgraded {
				lines = gist
			}
			if w.ended == 0 {
				found.add("the stream of %v never gave its ending", w.turn)
			} else if got, want := lines(w.frames), lines(want); got != want {
				found.add("the stream of %v gave\n%sand a replay gives\n%s", w.turn, got, want)
			}
		}
	}
	return found
}

// outlineOfFrames and outlineOfTurns list a mission's inputs and the statuses of its endings.
func outlineOfFrames(frames []frame) (outline []string) {
	for _, f := range frames {
		var user api.UserData
		if f.Mission != nil {
			outline = append(outline, string(f.Mission.Status))
		} else if f.Type == api.FrameUser && json.Unmarshal(f.Data, &user) == nil {
			outline = append(outline, user.Content)
		}
	}
	return outline
}

func outlineOfTurns(turns []storedTurn) (outline []string) {
	for _, turn := range turns {
		outline = append(append(outline, turn.heard()...), string(turn.status()))
	}
	return outline
}

func fold(text string, f frame) string {
	var piece api.SyncData
	switch {
	case f.Type == api.FrameUser:
		return ""
	case f.Type == api.FrameSync && json.Unmarshal(f.Data, &piece) == nil:
		return piece.Partial
	case f.Type == api.FrameText && json.Unmarshal(f.Data, &piece.Partial) == nil:
		return text + piece.Partial
	}
	return text
}

func lines(frames []frame) string {
	var all strings.Builder
	for _, f := range frames {
		all.WriteString(f.line)
	}
	return all.String()
}

// checkWebhooks is the fourth check: the receiver accepted each ending, or houston used all its
// attempts and says that it gave up. Nothing else was sent.
func checkWebhooks(h *history) (found findings) {
	expected := map[turnID]bool{}
	for _, a := range h.everyAgent() {
		asked := map[string]bool{}
		for _, r := range a.requests {
			asked[r.answer.mission] = asked[r.answer.mission] || r.webhook
		}
		for _, turn := range a.turns() {
			if expected[turn.turnID] = (turn.webhook || asked[turn.mission]) && turn.status() != api.Running; !expected[turn.turnID] {
				continue
			}
			posts := h.posts[turn.turnID]
			accepted := slices.ContainsFunc(posts, func(p post) bool { return p.accepted })
			switch {
			case slices.ContainsFunc(posts, func(p post) bool { return p.status != turn.status() || p.delivery != posts[0].delivery }):
				found.add("%v is %s, and its webhooks were %+v", turn.turnID, turn.status(), posts)
			case turn.delivered && accepted:
			case !turn.delivered && turn.lastError != "" && len(posts) >= webhookAttempts:
			default:
				found.add("%v has delivered %t and lastError %q, after the webhooks %+v", turn.turnID, turn.delivered, turn.lastError, posts)
			}
		}
	}
	for turn := range h.posts {
		if !expected[turn] {
			found.add("%v got a webhook, and has no such ending", turn)
		}
	}
	return found
}

// checkEffects is the fifth check: nothing unsafe ran twice, or without its intent in the log,
// and what the log says has run did.
func checkEffects(h *history) (found findings) {
	// intents has true for what is known to have finished.
	intents := map[string]bool{}
	for _, a := range h.everyAgent() {
		for _, turn := range a.turns() {
			if a.kind == unsafeAgent && turn.claims > 0 {
				intents[turn.input] = turn.status() == api.Completed
			}
		}
		for _, m := range a.missions {
			payments := map[string]string{}
			for _, f := range m.replay {
				var start api.ToolStartData
				var end api.ToolEndData
				if f.Type == api.FrameToolStart && json.Unmarshal(f.Data, &start) == nil && start.Name == payTool {
					payments[start.ID] = paymentOf(start.Args)
					intents[payments[start.ID]] = false
				} else if f.Type == api.FrameToolEnd && json.Unmarshal(f.Data, &end) == nil && !end.IsError && end.Name == payTool {
					intents[payments[end.ID]] = true
				}
			}
		}
	}
	for name, runs := range h.effects {
		if _, intended := intents[name]; runs > 1 || !intended {
			found.add("%q ran %d times; its intent is stored: %t", name, runs, intended)
		}
	}
	for name, finished := range intents {
		if finished && h.effects[name] == 0 {
			found.add("%q is stored as done, and never ran", name)
		}
	}
	return found
}
