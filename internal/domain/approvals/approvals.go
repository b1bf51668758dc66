// Package approvals says which tools an entry of an agent's approvals names. Gateways check entries
// by it when they are saved, and runners bind them by it.
package approvals

import (
	"path"
	"strings"
)

// Tool is what an entry can know a tool by.
type Tool struct {
	// Name is the one that the model sees, and Alias the one that an MCP server gives, after SERVER__.
	Name  string `json:"name"`
	Alias string `json:"alias,omitempty"`
	// Group is that of a built-in tool, or the name of its MCP server.
	Group string `json:"group"`
}

// BuiltIn has the names of the runner's own tools, by group.
var BuiltIn = map[string][]string{
	"files":  {"list_files", "read_file", "search_files", "write_file", "edit_file", "delete_file"},
	"notes":  {"add_note", "replace_notes"},
	"skills": {"load_skill"},
	"fetch":  {"web_fetch"},
	"shell":  {"shell"},
	"time":   {"sleep", "wait_for_signal"},
	// An agent has this group if it has delegates.
	"delegate": {"delegate"},
}

// flat takes away the slash, which path.Match would treat as a separator.
var flat = strings.NewReplacer("/", "\x00")

// Malformed reports whether an entry is no pattern.
func Malformed(entry string) bool {
	_, err := path.Match(flat.Replace(entry), "")
	return err != nil
}

// NamedBy reports whether an entry names the tool or its group. It errs towards yes: case is
// ignored, an MCP tool also goes by its server's spelling and without the server's name, and a
// malformed pattern matches every tool.
func (t Tool) NamedBy(entry string) bool {
	if t.Group != "" && strings.EqualFold(entry, t.Group) {
		return true
	}
	pattern := flat.Replace(strings.ToLower(entry))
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
