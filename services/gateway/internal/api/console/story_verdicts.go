package console

import (
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// pendingCall is a call that a turn left for a person to approve.
type pendingCall struct{ id, tool, args string }

// verdict is what became of a request for approval.
type verdict struct {
	// words is all of it, or what goes before the name of whoever decided.
	words string
	// actor is nil if nobody is known to have decided. by is their name, once that has been looked up.
	actor *eventsv1.Actor
	by    string
}

func (v *verdict) String() string {
	if v.by == "" {
		return v.words
	}
	return v.words + " by " + v.by
}

// decide shows the calls that the turn before asked about, with what this command makes of them.
func (s *story) decide(event *eventsv1.Event, started *eventsv1.Started) {
	for _, asked := range s.asked {
		v, outcome := &verdict{words: "Declined", actor: event.GetActor()}, callDeclined
		at := slices.IndexFunc(started.GetApprovals(), func(given *eventsv1.Approval) bool { return given.GetId() == asked.id })
		switch {
		case at >= 0 && started.GetApprovals()[at].GetApproved():
			v.words, outcome = "Approved", callApproved
		case at >= 0 && started.GetApprovals()[at].GetExpired():
			v = &verdict{words: "Declined: nobody answered"}
		case at < 0 && started.GetPrevious().GetEnd() != s.askedAt:
			v = &verdict{words: "Declined: another mission of its conversation went on without it"}
		case at < 0 && strings.TrimSpace(started.GetInput()) != "":
			v.words = "Declined with a reply"
		}
		e := s.tool(event, asked.id, asked.tool)
		if e.args, e.verdict, e.outcome = asked.args, v, outcome; outcome == callDeclined {
			s.settle(event, e, outcome)
		}
		if v.actor != nil {
			s.decided = append(s.decided, e)
		}
	}
	s.asked = nil
}

// cancelAsked shows the calls that still waited for approval when another ending came, since that takes their card away.
func (s *story) cancelAsked(event *eventsv1.Event) {
	for _, asked := range s.asked {
		e := s.tool(event, asked.id, asked.tool)
		e.args, e.verdict = asked.args, &verdict{words: "Its request for approval was withdrawn"}
		s.settle(event, e, callCanceled)
	}
	s.asked = nil
}

// nameDeciders asks the directory each time, so that no page keeps the name of someone who was removed.
func (c *console) nameDeciders(v *visit, s *story) error {
	if len(s.decided) == 0 {
		return nil
	}
	members, err := c.Directory.Members(v.ctx, v.caller, v.caller.OrgID)
	if err != nil {
		return err
	}
	keys, err := c.Directory.Credentials(v.ctx, v.caller, directory.Keyring{})
	s.name(members, keys)
	return err
}

// name has only the reader's own keys, since nobody is shown another's.
func (s *story) name(members []directory.Member, ownKeys []directory.Credential) {
	emails := make(map[string]string, len(members))
	for _, member := range members {
		emails[member.UserID] = member.Email
	}
	for _, e := range s.decided {
		actor := e.verdict.actor
		email, member := emails[actor.GetUserId()]
		by := nameOf(email)
		if at := slices.IndexFunc(ownKeys, func(key directory.Credential) bool { return key.ID == actor.GetCredentialId() }); at >= 0 {
			by = "your key “" + ownKeys[at].Name + "”"
		} else if !member {
			by = "someone who is no longer a member"
		}
		if by != e.verdict.by {
			e.verdict.by, e.html = by, ""
		}
	}
}
