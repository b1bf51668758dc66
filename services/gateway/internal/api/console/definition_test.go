package console

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/events"
	pb "github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/survey"
)

func TestProgramGetsNoneOfTheFieldsThatItsFormHides(t *testing.T) {
	form, _ := url.ParseQuery("runs=program:echo&model=m&effort=low&tools=files&mcp=crm&approvals=x&steps=1&tokens=2&seconds=3&instructions=Go")
	got, err := definitionOf(form)
	if want := (&pb.Settings{Program: "echo", Instructions: "Go", Limits: &pb.Limits{Seconds: 3}}); err != nil || !proto.Equal(got.Settings, want) {
		t.Errorf("got %v, %v", got.Settings, err)
	}
}

func TestTheFormCarriesSchedulingBothWays(t *testing.T) {
	form, _ := url.ParseQuery("runs=program:echo&concurrency=+1,000&whenBusy=queue&workspace=shared")
	got, err := definitionOf(form)
	if want := (&pb.Settings{Program: "echo", Limits: &pb.Limits{}, Concurrency: 1000, WhenBusy: "queue", Workspace: "shared"}); err != nil || !proto.Equal(got.Settings, want) {
		t.Errorf("got %v, %v", got.Settings, err)
	}
	var page strings.Builder
	err = definitionForm(newAgentForm(directory.Agent{Settings: got.Settings}, directory.Choices{}, nil), "", "Save", true).Render(t.Context(), &page)
	for _, want := range []string{`name="concurrency" value="1000"`, `value="queue" selected>Queue it`, `value="shared" selected>Shared`} {
		if err != nil || !strings.Contains(page.String(), want) {
			t.Errorf("the form lacks %s (%v)", want, err)
		}
	}
	for _, typed := range []string{"0", "-1", "1001", "2.5", "many"} {
		if _, err := definitionOf(url.Values{"concurrency": {typed}}); err == nil || !strings.Contains(err.Error(), "from 1 to 1000") {
			t.Errorf("a concurrency of %s: got %v", typed, err)
		}
	}
}

func TestTheFormKeepsEveryDelegate(t *testing.T) {
	form, _ := url.ParseQuery("runs=model:&tools=time&delegates=seen&delegates=far&delegates=hidden&approvalTimeout=2d&outputSchema={}")
	got, err := definitionOf(form)
	if want := (&pb.Settings{Tools: []string{"time"}, Limits: &pb.Limits{}, Delegates: form["delegates"], ApprovalTimeout: "2d", OutputSchema: "{}"}); err != nil || !proto.Equal(got.Settings, want) {
		t.Errorf("got %v, %v", got.Settings, err)
	}
	others := []survey.Activity{{Agent: directory.Agent{Log: events.Agent{ID: "seen"}, Name: "Writer"}}}
	choices := directory.Choices{RemoteAgents: []string{"far", "spare"}}
	page := htmlOf(definitionForm(newAgentForm(directory.Agent{Settings: got.Settings}, choices, others), "", "Save", true))
	for _, want := range []string{`value="seen" checked> <span>Writer`, `value="far" checked`, `value="hidden" checked`, `value="spare">`, `must fit">{}</textarea>`, `name="approvalTimeout" value="2d"`} {
		if strings.Count(page, want) != 1 {
			t.Errorf("the form has %s %d times", want, strings.Count(page, want))
		}
	}
}

func TestTheFormCarriesTheLimitInDollarsBothWays(t *testing.T) {
	got, err := definitionOf(url.Values{"runs": {"model:"}, "usd": {" $0.25"}})
	if page := htmlOf(definitionForm(newAgentForm(directory.Agent{Settings: got.Settings}, directory.Choices{}, nil), "", "Save", true)); err != nil || !strings.Contains(page, `name="usd" value="0.25"`) {
		t.Errorf("got %v, %v", got.Settings, err)
	}
	if _, err := definitionOf(url.Values{"usd": {"1,50"}}); err == nil {
		t.Error("a comma was taken")
	}
}

func TestListsThatWereLeftAloneStayAsTheyAreStored(t *testing.T) {
	stored := &pb.Settings{Tools: slices.Clone(directory.DefaultTools), McpServers: []string{"wiki", "crm"}, Delegates: []string{"b", "a"}, Limits: &pb.Limits{}}
	saved := func(form url.Values) *pb.Settings {
		given, _ := definitionOf(form)
		return keepUntouched(given.Settings, stored, form)
	}
	if got := saved(url.Values{"tools": directory.DefaultTools, "mcp": {"crm", "wiki"}, "delegates": {"a", "b"}}); !proto.Equal(got, stored) {
		t.Errorf("untouched, got %v", got)
	}
	want := &pb.Settings{Tools: []string{"none"}, McpServers: []string{"crm"}, Delegates: []string{"a"}, Limits: &pb.Limits{}}
	if got := saved(url.Values{"mcp": {"crm"}, "delegates": {"a"}}); !proto.Equal(got, want) {
		t.Errorf("changed, got %v", got)
	}
}

func TestTheFormOffersEveryChoiceThatAnAgentMayHave(t *testing.T) {
	page := htmlOf(definitionForm(agentForm{}, "", "Save", true))
	for _, value := range slices.Concat(directory.WhenBusyChoices, directory.Workspaces) {
		if !strings.Contains(page, `<option value="`+value+`"`) {
			t.Errorf("%s is missing, so a save would replace it", value)
		}
	}
}
