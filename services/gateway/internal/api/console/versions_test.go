package console

import (
	"fmt"
	"slices"
	"testing"

	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestVersionsDifferByEachSetting(t *testing.T) {
	t.Parallel()
	before := &eventsv1.Settings{Instructions: "One.", Model: "a", Tools: []string{"files"}}
	after := &eventsv1.Settings{Instructions: "One.\n", Model: "a", McpServers: []string{"x", "y"}, Limits: &eventsv1.Limits{Usd: 0.5}}
	var got []string
	for _, change := range settingChanges(before, after, nil) {
		got = append(got, fmt.Sprintf("%s|%s|%s|%d", settingName(change.name), change.before, change.after, len(change.lines)))
	}
	if want := []string{"Instructions|||1", "MCP servers|none|x, y|0", "Tools|files|the default|0", "Limit in US dollars|none|0.5|0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
