package directory

import (
	"context"

	"github.com/houston/houston/internal/gen/controlv1"
)

// RollBack gives an agent an earlier version's behaviour as a new version, unless it has that behaviour.
// With 0, it is the version before the latest. The settings are checked as those of any change are.
// Unless seen is 0, it is refused if a version has been made since that one, other than by this very rollback.
func (d *Directory) RollBack(ctx context.Context, caller Caller, id string, number, seen int) (agent Agent, err error) {
	err = d.inspect(ctx, caller, func(s *state) error {
		record, err := s.managed(caller, id)
		if agent = s.view(caller, record); err != nil || number != 0 {
			return err
		}
		earlier := s.versionsBefore(agent.Log, agent.Version)
		if len(earlier) == 0 {
			return against("the agent has no earlier version to roll back to")
		}
		number = earlier[len(earlier)-1].Number
		return nil
	})
	if err != nil {
		return Agent{}, err
	}
	version, err := d.Version(ctx, agent, number)
	if err != nil {
		return Agent{}, err
	}
	err = d.withListings(ctx, func(known listings) (err error) {
		agent, err = d.changeAgent(ctx, caller, id, "agent.roll_back", false, func(s *state, record *controlv1.Agent) error {
			before, definition := record.GetVersion(), definitionIn(record)
			if seen != 0 && int(before) != seen {
				if int(before) == seen+1 && int(record.GetRestores()) == number {
					return nil
				}
				return against("the agent was changed meanwhile, and is now at version %d: reload to see how", before)
			}
			definition.Settings = scheduledAs(version.Settings, record.GetSettings())
			err := s.define(caller, record, definition, known)
			if record.GetVersion() != before {
				record.Restores = uint32(number)
			}
			return err
		})
		return err
	})
	return agent, err
}
