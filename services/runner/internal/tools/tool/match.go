package tool

import "github.com/houston/houston/internal/domain/approvals"

// Names are what an agent's approvals can know the tool by.
func (t Tool) Names() approvals.Tool {
	return approvals.Tool{Name: t.Name, Alias: t.Alias, Group: t.Group}
}

// Matches reports whether an entry of an agent's approvals names the tool.
func (t Tool) Matches(entry string) bool { return t.Names().NamedBy(entry) }
