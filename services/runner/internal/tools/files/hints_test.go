package files_test

import (
	"strings"
	"testing"
)

func TestErrorsSayWhatToTry(t *testing.T) {
	t.Parallel()
	ws := holding(t, map[string]string{
		"a/plan.md": "one\r\n\tTotal: 5\r\n", "b/plans.md": "", "c/Plan.md": "", "d/plan.mdx": "", "report.csv": "",
		"long": strings.Repeat("Ⱥ", 5000) + "Needle", "skills/s/SKILL.md": "s",
	})
	for _, c := range []struct{ name, args, want string }{
		{"read_file", `{"path":"plan.md"}`, `meant "a/plan.md" or "c/Plan.md" or "b/plans.md", call`},
		{"read_file", `{"path":"x/REPORT.CSV"}`, `meant "report.csv", call`},
		{"read_file", `{"path":"/home/me/report.csv"}`, `If you meant "report.csv", call`},
		{"read_file", `{"path":"report"}`, `meant "report.csv", call`},
		{"edit_file", `{"path":"reprot.csv","old_text":"a","new_text":"b"}`, `meant "report.csv", call`},
		{"read_file", `{"path":"budget.csv"}`, `Call list_files`},
		{"edit_file", `{"path":"a/plan.md","old_text":"  total: 5\nmore","new_text":""}`, `Line 2 is "\tTotal: 5"`},
		{"edit_file", `{"path":"a/plan.md","old_text":"one\n  Total: 5","new_text":""}`, `Line 2 is "\tTotal: 5"`},
		{"edit_file", `{"path":"a/plan.md","old_text":"one\nTotal: 6","new_text":""}`, `Call read_file`},
		{"edit_file", `{"path":"long","old_text":"needle","new_text":""}`, `ȺNeedle"`},
		{"edit_file", `{"path":"a/plan.md","old_text":"six","new_text":""}`, `Call read_file`},
		{"edit_file", `{"path":"a/plan.md","old_text":"   ","new_text":""}`, `Call read_file`},
	} {
		if got := call(t, ws, c.name, c.args); !strings.HasPrefix(got, "!") || !strings.Contains(got, c.want) || len(got) > 500 {
			t.Errorf("%s %s gave %.600q, want %s", c.name, c.args, got, c.want)
		}
	}
	// A guess must not get a file deleted, and a skill's files have other paths.
	for name, args := range map[string]string{"delete_file": `{"path":"plan.md"}`, "load_skill": `{"name":"s","file":"plan.md"}`} {
		if got := call(t, ws, name, args); !strings.HasPrefix(got, "!no such file") || strings.Contains(got, "meant") {
			t.Errorf("%s gave %q", name, got)
		}
	}
}
