package directory

import (
	"context"
	"slices"
	"time"

	"github.com/houston/houston/internal/gen/controlv1"
)

// Restore is [Directory.RollBack] for someone who saw which version was the latest. It is refused if another
// has been made since, unless that is this very rollback.
func (d *Directory) Restore(ctx context.Context, caller Caller, id string, number, latest int) (Agent, error) {
	agent, err := d.Agent(ctx, caller, id)
	if err != nil {
		return Agent{}, err
	}
	version, err := d.Version(ctx, agent, number)
	if err != nil {
		return Agent{}, err
	}
	err = d.withListings(ctx, func(known listings) (err error) {
		agent, err = d.changeAgent(ctx, caller, id, "agent.roll_back", false, func(s *state, record *controlv1.Agent) error {
			if present := int(record.GetVersion()); present == latest+1 && int(record.GetRestores()) == number {
				return nil
			} else if present != latest {
				return against("the agent was changed meanwhile, and is now at version %d: reload to see how", present)
			}
			definition := definitionIn(record)
			definition.Settings = scheduledAs(version.Settings, record.GetSettings())
			err := s.define(caller, record, definition, known)
			if int(record.GetVersion()) != latest {
				record.Restores = uint32(number)
			}
			return err
		})
		return err
	})
	return agent, err
}

// VersionAt is [Directory.Version] for the one that was the latest at a time, or else the first.
func (d *Directory) VersionAt(ctx context.Context, agent Agent, at time.Time) (Version, error) {
	number := agent.Version
	err := d.check(ctx, func(s *state) error {
		for _, version := range slices.Backward(s.versions[agent.Log.Org][agent.Log.ID]) {
			if number = version.Number; !version.CreatedAt.After(at) {
				break
			}
		}
		return nil
	})
	if err != nil {
		return Version{}, err
	}
	return d.Version(ctx, agent, number)
}
