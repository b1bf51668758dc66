package console

import (
	"net/url"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	pb "github.com/houston/houston/pkg/events/eventsv1"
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
	err = definitionForm(newAgentForm(directory.Agent{Settings: got.Settings}, directory.Choices{}), "", "Save", true).Render(t.Context(), &page)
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
