package toolbox

import (
	"slices"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/services/runner/internal/tools/delegate"
	"github.com/houston/houston/services/runner/internal/tools/fetch"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

func TestGatewaysKnowTheBuiltInToolsAndAGroupNamesItsOwn(t *testing.T) {
	t.Parallel()
	fetchTool, err := fetch.New(config.File{}.Fetch)
	box := &Box{fetch: fetchTool, shell: config.Shell{Enabled: true}}
	all, groupErr := box.builtIn([]string{"files", "notes", "skills", "fetch", "shell", "time"}, nil)
	if err != nil || groupErr != nil {
		t.Fatal(err, groupErr)
	}
	all = append(all, delegate.New(nil))
	known := []string{tool.Ask.Name}
	for group, want := range approvals.BuiltIn {
		var named []string
		for _, t := range all {
			if t.Matches(group) {
				named = append(named, t.Name)
			}
		}
		if known = append(known, named...); !slices.Equal(named, want) {
			t.Errorf("%s names %q, want %q", group, named, want)
		}
	}
	if len(known) != len(all) {
		t.Errorf("of %d tools, gateways know %q", len(all), known)
	}
}
