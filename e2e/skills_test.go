package e2e

import (
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

func TestSkills(t *testing.T) {
	t.Parallel()
	w := workspaceNew(t, harness.Serve(t, workspaceModel(t), workspaceModelKey).Client, "--model", "mock/m", "--tools", "skills")
	const skill = "---\nname: weekly\ndescription: >\n  Write the\n  weekly summary.\n---\n\nUse template.md.\n---\nEnd with a table.\n"
	w.put("skills/weekly/SKILL.md", skill)
	w.put("skills/weekly/template.md", "# Week N")
	w.put("skills/windows/skill.md", "\uFEFF"+strings.ReplaceAll(skill, "\n", " \r\n"))
	w.put("skills/crlf/SKILL.md", "\uFEFF"+strings.ReplaceAll(skill, "\n", "\r\n"))
	w.put("skills/bare/SKILL.md", "Sort the inbox.\nOldest first.")
	w.put("skills/broken/SKILL.md", "---\nname: broken\ndescription: use when: asked\n---\nBody")
	w.put("secret.txt", "not a skill's")

	told := w.briefing()
	for _, want := range []string{
		"- weekly: Write the weekly summary.\n", "- crlf: Write the weekly summary.\n", "- windows: Write the weekly summary.",
		"- bare: Sort the inbox.\n", "- broken: [skills/broken/SKILL.md cannot be loaded", "line 3",
	} {
		if !strings.Contains(told, want) {
			t.Errorf("%q is not in %s", want, told)
		}
	}
	if strings.Contains(told, "End with a table") {
		t.Errorf("a skill's body was sent before it was loaded: %s", told)
	}

	const body = "Use template.md.\n---\nEnd with a table."
	w.wantResult(w.call("load_skill", "name", " Weekly"), body+"\n\n[This skill's other files, in skills/weekly/: template.md]")
	w.wantResult(w.call("load_skill", "name", "crlf"), body)
	w.wantResult(w.call("load_skill", "name", "weekly", "file", "template.md"), "# Week N")
	w.wantResult(w.call("load_skill", "name", "weekly", "file", "../../secret.txt"), "!invalid path")
	w.wantResult(w.call("load_skill", "name", "none"), "!there is no skill")
}
