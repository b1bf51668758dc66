package console

import (
	"net/url"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/houston/houston/pkg/events/eventsv1"
)

func TestProgramGetsNoneOfTheFieldsThatItsFormHides(t *testing.T) {
	form, _ := url.ParseQuery("runs=program:echo&model=m&effort=low&tools=files&mcp=crm&approvals=x&steps=1&tokens=2&seconds=3&instructions=Go")
	got, err := definitionOf(form)
	if want := (&pb.Settings{Program: "echo", Instructions: "Go", Limits: &pb.Limits{Seconds: 3}}); err != nil || !proto.Equal(got.Settings, want) {
		t.Errorf("got %v, %v", got.Settings, err)
	}
}
