package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// outputDepth is how deep a typed output may nest and still be laid out, since that swells with its depth.
const outputDepth = 16

// forkPoint is the end of a turn that ran.
type forkPoint struct {
	turn    uint32
	version int
	// planning says that a fork in auto could carry out a plan which nobody agreed to.
	planning bool

	html string
}

func (f *forkPoint) id() string { return fmt.Sprint("fork-", f.turn) }

func (s *story) setLatestVersion(version int) {
	if version == s.latestVersion {
		return
	}
	s.latestVersion = version
	for _, e := range s.entries {
		if e.fork != nil {
			e.fork.html = ""
		}
	}
}

// beginMode follows the runner: a planner goes on planning when its question or its request for approval is answered.
func (s *story) beginMode(mode string) {
	answers := s.planning && s.leftQuestion
	s.planning, s.leftQuestion = mode == "plan" || (answers && mode != "execute"), false
}

func (s *story) endMode(pending []*eventsv1.Interaction) {
	hasPlan := slices.ContainsFunc(pending, func(step *eventsv1.Interaction) bool { return step.GetKind() == api.InteractionPlan })
	s.planning, s.leftQuestion = s.planning || hasPlan, len(pending) > 0 && !hasPlan
}

// plans reports whether a message would follow a plan, or work that is to end in one.
func (s *story) plans() bool {
	if len(s.queue) > 0 && s.queue[len(s.queue)-1].mode != "auto" {
		return s.queue[len(s.queue)-1].mode == "plan"
	}
	return s.planning || len(s.pending(api.InteractionPlan)) > 0
}

// addOutput shows a typed output, in place of the text that only spelled it.
func (s *story) addOutput(event *eventsv1.Event, ended *eventsv1.Ended) {
	if last := len(s.texts) - 1; last >= 0 && strings.TrimSpace(string(s.texts[last].text)) == strings.TrimSpace(clip(ended.GetResult(), messageLength)) {
		s.withdraw(last)
	}
	whole := laidOut(ended.GetOutput())
	shown := clip(whole, messageLength)
	s.add(event, kindOutput, shown).clipped = shown != whole
}

// laidOut indents JSON, unless that would make it too long to be shown.
func laidOut(text string) string {
	if len(text) > messageLength {
		return text
	}
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	for depth := 0; ; {
		token, err := tokens.Token()
		if err != nil {
			break
		}
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if depth > outputDepth {
			return text
		}
	}
	var out bytes.Buffer
	if json.Indent(&out, []byte(text), "", "  ") != nil || out.Len() > messageLength {
		return text
	}
	return out.String()
}
