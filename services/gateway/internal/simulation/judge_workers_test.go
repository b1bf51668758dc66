package simulation

import (
	"slices"

	"github.com/houston/houston/pkg/events"
)

// session is a worker's.
type session struct {
	// unstored are all the texts that it has still to write, in order.
	unstored  []string
	dismissed bool
}

// expectOf is told what a worker will write.
func (j *judge) expectOf(id string, texts []string) { j.session(id).unstored = texts }

func (j *judge) session(id string) *session {
	if j.sessions[id] == nil {
		j.sessions[id] = &session{}
	}
	return j.sessions[id]
}

func (j *judge) acknowledgedOf(id string, texts []string) {
	if last := texts[len(texts)-1]; slices.Contains(j.session(id).unstored, last) {
		j.w.fail("workers", "the write of %q was acknowledged, and is not stored", last)
	}
}

func (j *judge) seeWorker(m *mission, record events.Record) {
	if dismissed := record.Event.GetDismissed(); dismissed != nil {
		j.w.counts["dismissals"]++
		j.session(dismissed.GetSession()).dismissed, m.session = true, nil
		return
	}
	s := j.session(record.Event.GetMark().GetSession())
	j.w.counts["workers' events"]++
	j.require(!s.dismissed && (m.session == nil || m.session == s), "workers", "its session does not have the turn", record)
	j.require(len(s.unstored) > 0 && s.unstored[0] == record.Event.GetText(), "workers", "it is not the next that its worker wrote", record)
	m.session, s.unstored = s, s.unstored[min(len(s.unstored), 1):]
}
