package tool_test

import (
	"testing"

	"github.com/houston/houston/services/runner/internal/tools/tool"
)

func TestMatches(t *testing.T) {
	t.Parallel()
	plain := tool.Tool{Name: "crm__send"}
	mended := tool.Tool{Name: "crm__accounts_delete_0a1b2c3d", Alias: "crm__accounts/delete"}
	for _, c := range []struct {
		tool    tool.Tool
		yes, no []string
	}{
		{plain, []string{"crm__send", "crm__*", "*", "CRM__Send", "send", "crm__["}, []string{"crm", "mail__*", "crm__sen"}},
		{mended, []string{"crm__accounts/delete", "accounts/delete", "*delete", mended.Name}, []string{"accounts", "accounts/list"}},
	} {
		for want, patterns := range map[bool][]string{true: c.yes, false: c.no} {
			for _, pattern := range patterns {
				if got := c.tool.Matches(pattern); got != want {
					t.Errorf("%s on %s: got %t", pattern, c.tool.Name, got)
				}
			}
		}
	}
}
