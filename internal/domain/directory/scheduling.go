package directory

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// MaxConcurrency is how many turns one agent can be set to run at once.
const MaxConcurrency = 1000

// The values of an agent's whenBusy and workspace, the default first.
var (
	WhenBusyChoices = []string{string(api.Reject), string(api.Queue), string(api.Interrupt), string(api.Steer)}
	Workspaces      = []string{api.WorkspacePrivate, api.WorkspaceShared}
)

// Settings are an agent's as the local copy has them, or nil if it is unknown or removed. They are
// shared: do not change them. [Directory.Confirm] first makes them the latest.
func (d *Directory) Settings(agent events.Agent) *eventsv1.Settings {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.local.agents[agent.Org][agent.ID].GetSettings()
}

// CheckScope refuses what cannot be a scope's name. It passes "", which names none.
func CheckScope(name string) error {
	switch {
	case len(name) > api.MaxScope:
		return refusal.Invalid("'scope' is over %d bytes", api.MaxScope)
	case !utf8.ValidString(name):
		return refusal.Invalid("'scope' must be text in UTF-8")
	case name != "" && strings.TrimSpace(name) == "":
		return refusal.Invalid("'scope' is only white space")
	}
	return nil
}

// scheduling fills in the settings that say when turns run, and what they share. An empty
// workspace keeps the one before, since a change of it hides files or shows them to others.
func (f *form) scheduling(settings, given, before *eventsv1.Settings) {
	if settings.Concurrency = cmp.Or(given.GetConcurrency(), 1); settings.GetConcurrency() > MaxConcurrency {
		f.refuse("invalid 'concurrency' (want 1 to %d)", MaxConcurrency)
	}
	settings.WhenBusy = f.oneOf("whenBusy", cmp.Or(fold(given.GetWhenBusy()), string(api.Reject)), WhenBusyChoices...)
	settings.Workspace = f.oneOf("workspace", cmp.Or(fold(given.GetWorkspace()), before.GetWorkspace(), api.WorkspacePrivate), Workspaces...)
}

// upgraded makes a record of format 1, which has no workspace, say how such an agent worked.
func upgraded(record *controlv1.Agent) *controlv1.Agent {
	if record.GetSettings().GetWorkspace() != "" {
		return record
	}
	record = proto.CloneOf(record)
	proto.Merge(record, &controlv1.Agent{
		Settings: &eventsv1.Settings{Concurrency: 1, WhenBusy: string(api.Reject), Workspace: api.WorkspaceShared},
	})
	return record
}
