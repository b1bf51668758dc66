package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	pb "github.com/houston/houston/pkg/events/eventsv1"
)

func outcomes(s *story) (list []string) {
	for _, e := range s.entries {
		if e.kind == kindTool {
			list = append(list, e.outcome)
		}
	}
	return list
}

func TestAVerdictNamesNoMoreThanTheReaderMaySee(t *testing.T) {
	members, keys := []directory.Member{{UserID: "here", Email: "ops@example.com"}}, []directory.Credential{{ID: "own", Name: "ci"}}
	for want, test := range map[string]struct {
		actor   *pb.Actor
		command *pb.Started
	}{
		"Approved by ops@example.com":                   {&pb.Actor{UserId: "here", CredentialId: "theirs"}, &pb.Started{Approvals: []*pb.Approval{{Id: "1", Approved: true}}}},
		"Declined by your key “ci”":                     {&pb.Actor{UserId: "here", CredentialId: "own"}, &pb.Started{Approvals: []*pb.Approval{{Id: "1"}}}},
		"Declined by someone who is no longer a member": {&pb.Actor{UserId: "left"}, &pb.Started{Approvals: []*pb.Approval{{Id: "1"}}}},
		"Declined: nobody answered":                     {&pb.Actor{UserId: "here"}, &pb.Started{Approvals: []*pb.Approval{{Id: "1", Expired: true}}}},

		"Declined: another mission of its conversation went on without it": {&pb.Actor{UserId: "here"}, &pb.Started{Input: "yes", Previous: &pb.Span{End: 9}}},
	} {
		asking := ended(pb.Status_STATUS_COMPLETED, "", &pb.Interaction{Kind: api.InteractionApproval, Id: "1", Tool: "write", Args: `"draft"`})
		s := tell(started("go"), asking, &pb.Event{Actor: test.actor, Body: &pb.Event_Started{Started: test.command}})
		s.name(members, keys)
		if e := s.entries[1]; e.verdict.String() != want || e.args != `"draft"` {
			t.Errorf("got %q with %q, want %q", e.verdict, e.args, want)
		}
	}
}

func TestACallThatNeverRanHasItsArgumentsAndIsNoFailure(t *testing.T) {
	reply := &pb.Reply{ToolCalls: []*pb.ToolCall{{LedgerId: "1", Args: `"draft"`}}}
	s := tell(started("go"), &pb.Event{Body: &pb.Event_Reply{Reply: reply}}, &pb.Event{Body: &pb.Event_ToolEnded{ToolEnded: &pb.ToolEnded{Id: "1", IsError: true}}})
	if e := s.entries[1]; e.outcome != callSkipped || e.args != `"draft"` {
		t.Errorf("got %+v", e.call)
	}
}

func TestACallWhoseApprovalWasWithdrawnIsShownOnce(t *testing.T) {
	asking := ended(pb.Status_STATUS_COMPLETED, "", &pb.Interaction{Kind: api.InteractionApproval, Id: "1", Tool: "write", Args: `"draft"`})
	story := []*pb.Event{started("go"), asking, ended(pb.Status_STATUS_CANCELED, ""), started("again"), returned("1")}
	for _, told := range []int{3, len(story)} {
		if s := tell(story[:told]...); fmt.Sprint(outcomes(s)) != "[canceled]" || s.entries[1].args != `"draft"` {
			t.Errorf("after %d events got %v and %+v", told, outcomes(s), s.entries[1].call)
		}
	}
}

func TestADelegationIsOverOnceItsChildIs(t *testing.T) {
	wait := &pb.Wait{Kind: api.WaitChildren}
	for _, id := range []string{"done", "failed", "remote", "erased"} {
		wait.Children = append(wait.Children, &pb.Child{CallId: id, Agent: "agent", Id: id, Remote: id == "remote"})
	}
	answers := []*pb.Event{1: ended(pb.Status_STATUS_COMPLETED, ""), 2: ended(pb.Status_STATUS_FAILED, ""), 3: {Body: &pb.Event_Reported{Reported: &pb.Reported{}}}}
	wake := woken(events.WokenByChildren)
	wake.GetStarted().Woken.Answers = map[string]uint64{"done": 1, "failed": 2, "remote": 3}
	s := tell(started("go"), called("done"), called("failed"), called("remote"), called("erased"), suspended(wait))
	for _, want := range []string{"[running running running running]", "[completed failed completed failed]"} {
		err := s.hearFromChildren(func(position uint64) (*pb.Event, error) { return answers[position], nil })
		if got := fmt.Sprint(outcomes(s)); err != nil || got != want {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
		s.apply(wake)
	}
}

func TestOnlyWhatAppliesIsOfferedWithAMessage(t *testing.T) {
	program := started("go")
	program.GetStarted().Settings = &pb.Settings{Program: "echo"}
	for want, s := range map[string]*story{
		"":                        tell(started("go"), suspended(&pb.Wait{Kind: api.WaitSleep})),
		"<label hidden":           tell(program),
		`<fieldset id="manner" h`: tell(started("go"), ended(pb.Status_STATUS_COMPLETED, "")),
	} {
		if html := htmlOf(mannerChoice(s)); !strings.Contains(html, want) || strings.Contains(html, "hidden") == (want == "") {
			t.Errorf("got %s, want %s", html, want)
		}
	}
}

func TestAnOutputIsLaidOutUnlessThatWouldSwellIt(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for text, want := range map[string]string{`{"a":[1e999]}`: "{\n  \"a\": [\n    1e999\n  ]\n}", deep: deep} {
		if got := laidOut(text); got != want {
			t.Errorf("got %.80q", got)
		}
	}
}
