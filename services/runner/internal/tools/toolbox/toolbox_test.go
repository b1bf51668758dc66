package toolbox

import (
	"testing"

	"github.com/houston/houston/internal/config"
)

// Every request of every step carries the tools. Before raising the bound, see what `make eval` makes of the change.
func TestDefaultToolsStaySmall(t *testing.T) {
	t.Parallel()
	const maxBytes = 2000
	box, err := New(&config.File{}, func(string) string { return "" }, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	tools, err := box.builtIn(groupsOf(nil), nil)
	if err != nil || len(tools) == 0 {
		t.Fatalf("got %d tools, %v", len(tools), err)
	}
	size := 0
	for _, tool := range tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	if t.Logf("%d tools take %d bytes", len(tools), size); size > maxBytes {
		t.Errorf("that is over %d", maxBytes)
	}
}
