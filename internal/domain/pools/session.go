package pools

import "github.com/houston/houston/pkg/events/eventsv1"

// Session is which worker has a turn's leg, and how far its writes are stored. It follows from the leg's events,
// so the runner that takes a turn over goes on with the same worker, and stores nothing twice.
type Session struct {
	// ID is empty while no worker has the leg.
	ID string
	// Lost counts the leg's workers that fell silent.
	Lost int

	// last is the mark of the session's last event.
	last *eventsv1.Mark
	// taken is the last write that this runner has taken up, and part how many of its events it has come to.
	taken, part uint32
}

// Begin gives the leg to a new session.
func (s *Session) Begin(id string) { *s = Session{ID: id, Lost: s.Lost} }

// Apply takes in an event of the leg.
func (s *Session) Apply(event *eventsv1.Event) {
	if mark := event.GetMark(); mark != nil {
		s.ID, s.last = mark.GetSession(), mark
	}
	if dismissed := event.GetDismissed(); dismissed != nil {
		if s.Begin(""); dismissed.GetLost() {
			s.Lost++
		}
	}
}

// Verdict is what becomes of a write.
type Verdict int

// The verdicts of [Session.Take].
const (
	// Foreign is another session's.
	Foreign Verdict = iota + 1
	// Delayed is a copy of one after which its sender has gone on.
	Delayed
	// Repeated is the one that this runner took up last.
	Repeated
	// Taken is to be stored, with a [Session.Next] for each of its events.
	Taken
)

// Take judges a write by its session and its number.
func (s *Session) Take(session string, write uint32) Verdict {
	switch {
	case session != s.ID:
		return Foreign
	case write < max(s.taken, s.last.GetWrite()):
		return Delayed
	case write == s.taken && write != 0:
		return Repeated
	}
	s.taken, s.part = write, 0
	return Taken
}

// Next is the mark of the taken write's next event, or nil if an earlier runner has stored that.
func (s *Session) Next() *eventsv1.Mark {
	s.part++
	if s.last.GetWrite() == s.taken && s.part <= s.last.GetPart() {
		return nil
	}
	return &eventsv1.Mark{Session: s.ID, Write: s.taken, Part: s.part}
}
