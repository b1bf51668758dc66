package model

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

// load is what files add to a request.
type load struct{ files, pages, bytes, tokens int }

// mostShown is within every vendor's limits for one request. The least is Anthropic's 32 MB, which base64 fills by a third more.
var mostShown = load{files: 100, pages: 100, bytes: 20 << 20}

func (a load) plus(b load) load {
	return load{a.files + b.files, a.pages + b.pages, a.bytes + b.bytes, a.tokens + b.tokens}
}

// excess says which of a request's limits it passes, or is "".
func (a load) excess() string {
	switch {
	case a.files > mostShown.files:
		return fmt.Sprintf("one request holds at most %d files", mostShown.files)
	case a.pages > mostShown.pages:
		return fmt.Sprintf("one request holds at most %d pages of PDF", mostShown.pages)
	case a.bytes > mostShown.bytes:
		return fmt.Sprintf("one request holds at most %d MiB of files", mostShown.bytes>>20)
	}
	return ""
}

// showing is the messages of a request, with each file in its own form or in words.
type showing struct {
	messages []provider.Message
	forms    []form
	// overfull says that the files in their own form are too much for one request, though each message's are not.
	overfull bool
	// form identifies how all the files are shown.
	form     string
	warnings []string
}

// show makes the next request's messages. A file's form depends only on its own message, so that
// later ones leave the cached prompt as it is. The server is taken to refuse those that are withheld.
func (l *loop) show(ctx context.Context, withheld withholding) (showing, error) {
	t := l.transcript
	s := showing{messages: t.request()}
	if len(t.album.files)+len(t.unsent.files) == 0 {
		return s, nil
	}
	s.messages = slices.Clone(s.messages)
	var total load
	for i := range s.messages {
		m, files := &s.messages[i], t.album.files[i]
		if i == len(t.messages) {
			files = t.unsent.files
		}
		// A signature holds only behind the very files that it was made behind.
		if m.Blocks != nil && t.album.shownBefore[i] != s.form && kinds[t.origin.kind].signsPrefix {
			m.Unbound = true
		}
		forms, err := l.formsOf(ctx, files, withheld)
		if err != nil {
			return s, err
		}
		for _, f := range forms {
			s.form, s.forms, total = f.after(s.form), append(s.forms, f), total.plus(f.cost)
			if f.warning != "" && f.missionID == t.album.missionID {
				s.warnings = append(s.warnings, f.warning)
			}
		}
		addForms(m, forms)
	}
	s.overfull = total.excess() != "" && len(t.messages) > 0
	return s, nil
}

func addForms(m *provider.Message, forms []form) {
	if len(forms) > 0 {
		m.Results = slices.Clone(m.Results)
	}
	var words []string
	for _, f := range forms {
		switch result := slices.IndexFunc(m.Results, func(r *eventsv1.ToolEnded) bool { return r.GetId() == f.callID }); {
		case f.whole.Data != nil:
			if result >= 0 {
				f.whole.CallID = f.callID
			}
			m.Files = append(m.Files, f.whole)
		case result >= 0:
			m.Results[result] = proto.CloneOf(m.Results[result])
			m.Results[result].Content = paragraphs(m.Results[result].GetContent(), f.words)
		default:
			words = append(words, paragraphs(f.caption(), f.words))
		}
	}
	if len(words) > 0 {
		m.Text = paragraphs(append(words, m.Text)...)
	}
}

// warn tells the caller of things, each once in a mission.
func (l *loop) warn(warnings ...string) error {
	for _, warning := range warnings {
		if l.transcript.album.warned[warning] {
			continue
		}
		if err := l.record(&eventsv1.Event{Body: &eventsv1.Event_Warned{Warned: warning}}); err != nil {
			return err
		}
	}
	return nil
}
