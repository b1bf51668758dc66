package tool

import (
	"path"
	"strings"
)

// flat takes away the slash, which path.Match would treat as a separator.
var flat = strings.NewReplacer("/", "\x00")

// Matches reports whether an entry of an agent's approvals names the tool. It errs towards yes:
// case is ignored, an MCP tool also goes by its server's spelling and without the server's name,
// and a malformed pattern matches every tool.
func (t Tool) Matches(pattern string) bool {
	pattern = flat.Replace(strings.ToLower(pattern))
	for _, name := range []string{t.Name, t.Alias} {
		name = flat.Replace(strings.ToLower(name))
		_, bare, _ := strings.Cut(name, "__")
		whole, err := path.Match(pattern, name)
		if part, _ := path.Match(pattern, bare); whole || part || err != nil {
			return true
		}
	}
	return false
}
