package approvals

import (
	"fmt"
	"strings"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// InWords says the questions and approvals on which a turn ends, for a client that shows only text.
func InWords(pending []*eventsv1.Interaction) string {
	var requests []string
	for _, step := range pending {
		if step.GetKind() == api.InteractionQuestion {
			requests = append(requests, step.GetText())
		} else {
			requests = append(requests, fmt.Sprintf("Waiting for approval %s to run %s with %s", step.GetId(), step.GetTool(), step.GetArgs()))
		}
	}
	return strings.Join(requests, "\n\n")
}
