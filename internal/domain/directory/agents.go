package directory

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// maxAgents is per organization.
const maxAgents = 10_000

// CreateAgent makes an agent in the caller's organization, assigned to the caller. For owners and
// admins. An empty id has one made. A dry run gives the same answer, and stores nothing.
func (d *Directory) CreateAgent(ctx context.Context, caller Caller, id string, definition Definition, dryRun bool) (agent Agent, err error) {
	var f form
	id = f.newID(id)
	create := func(s *state, known listings) (*controlv1.Event, error) {
		log := events.Agent{Org: caller.OrgID, ID: id}
		switch role := s.role(caller.OrgID, caller.UserID); {
		case role != RoleOwner && role != RoleAdmin:
			return nil, forbidden("only an owner or an admin of the organization may create agents")
		case f.err != nil:
			return nil, f.err
		case s.knows(log) || s.knows(log.Twin()):
			return nil, taken("an agent of this organization has or had this id: choose another")
		case len(s.agents[caller.OrgID]) >= maxAgents:
			return nil, against("an organization may have %d agents: remove one first", maxAgents)
		}
		record := &controlv1.Agent{
			OrgId: caller.OrgID, Id: id, Partition: s.orgs[caller.OrgID].GetPartition(),
			CreatedAt: timestamppb.Now(), Assignees: []string{caller.UserID},
		}
		if err := s.define(caller, record, definition, known); err != nil {
			return nil, err
		}
		if agent = s.view(caller, record); dryRun {
			return nil, nil
		}
		return &controlv1.Event{Agents: []*controlv1.Agent{record}}, nil
	}
	err = d.withListings(ctx, func(known listings) error {
		return d.change(ctx, caller, "agent.create", func(s *state) (*controlv1.Event, error) { return create(s, known) })
	})
	return agent, err
}

// LatestAgent is [Directory.Agent] for management: it has every change acknowledged anywhere.
func (d *Directory) LatestAgent(ctx context.Context, caller Caller, id string) (agent Agent, err error) {
	err = d.inspect(ctx, caller, func(s *state) (err error) {
		agent, err = s.agent(caller, fold(id))
		return err
	})
	return agent, err
}

// ChangeAgent hands edit a copy of the latest definition, maybe more than once, so that changes to
// different fields never undo one another. Like the methods below it is for the agent's managers.
func (d *Directory) ChangeAgent(ctx context.Context, caller Caller, id string, edit func(*Definition), dryRun bool) (agent Agent, err error) {
	err = d.withListings(ctx, func(known listings) (err error) {
		agent, err = d.changeAgent(ctx, caller, id, "agent.change", dryRun, func(s *state, record *controlv1.Agent) error {
			definition := definitionIn(record)
			edit(&definition)
			return s.define(caller, record, definition, known)
		})
		return err
	})
	return agent, err
}

// Candidate cleans and checks settings as a change of the agent would, and stores nothing. It is for the agent's
// managers, even with an API key. It leaves out the settings that belong to no version.
func (d *Directory) Candidate(ctx context.Context, caller Caller, id string, given *eventsv1.Settings) (settings *eventsv1.Settings, err error) {
	err = d.withListings(ctx, func(known listings) error {
		return d.readFresh(ctx, func(s *state) error {
			record, err := s.managed(caller, id)
			if err != nil {
				return err
			}
			changed, definition := proto.CloneOf(record), definitionIn(record)
			definition.Settings = given
			if err = s.define(caller, changed, definition, known); err == nil {
				settings = behaviour(changed.GetSettings())
			}
			return err
		})
	})
	return settings, err
}

// definitionIn gives a copy.
func definitionIn(record *controlv1.Agent) Definition {
	record = proto.CloneOf(record)
	return Definition{record.GetName(), record.GetRole(), record.GetDescription(), record.GetSettings(), record.GetBudget(), record.GetScopeBudget()}
}

// Assign lets a member see and use an agent. Here and below, a user is an id or an email.
func (d *Directory) Assign(ctx context.Context, caller Caller, id, user string) (Agent, error) {
	var f form
	named := f.user(user)
	return d.changeAgent(ctx, caller, id, "agent.assign", false, func(s *state, record *controlv1.Agent) error {
		userID := s.idOf(named)
		if s.role(caller.OrgID, userID) == "" {
			return cmp.Or(f.err, against("the user is not a member of this organization: an owner must add them first"))
		}
		if !slices.Contains(record.GetAssignees(), userID) {
			record.Assignees = append(record.Assignees, userID)
		}
		return nil
	})
}

var errNoAssignment = refusal.New(http.StatusNotFound, "", "assignment not found: it was withdrawn, or never made")

// Unassign withdraws an assignment.
func (d *Directory) Unassign(ctx context.Context, caller Caller, id, user string) (Agent, error) {
	var f form
	named := f.user(user)
	return d.changeAgent(ctx, caller, id, "agent.unassign", false, func(s *state, record *controlv1.Agent) error {
		// A mistyped id must not look like access that was taken away.
		at := slices.Index(record.GetAssignees(), s.idOf(named))
		if at < 0 {
			return cmp.Or[error](f.err, errNoAssignment)
		}
		record.Assignees = slices.Delete(record.Assignees, at, at+1)
		return nil
	})
}

// RemoveAgent removes an agent for good, and returns its log, where a turn may still be running.
func (d *Directory) RemoveAgent(ctx context.Context, caller Caller, id string) (removed events.Agent, err error) {
	err = d.change(ctx, caller, "agent.remove", func(s *state) (*controlv1.Event, error) {
		record, err := s.managed(caller, id)
		if err != nil {
			return nil, err
		}
		removed = logOf(record)
		return &controlv1.Event{Removal: &controlv1.Removal{OrgId: removed.Org, AgentId: removed.ID}}, nil
	})
	return removed, err
}

// changeAgent hands edit a copy of the record, and stores it if it then differs.
func (d *Directory) changeAgent(ctx context.Context, caller Caller, id, action string, dryRun bool, edit func(*state, *controlv1.Agent) error) (agent Agent, err error) {
	err = d.change(ctx, caller, action, func(s *state) (*controlv1.Event, error) {
		record, err := s.managed(caller, id)
		if err != nil {
			return nil, err
		}
		changed := proto.CloneOf(record)
		if err := edit(s, changed); err != nil {
			return nil, err
		}
		if agent = s.view(caller, changed); dryRun || proto.Equal(changed, record) {
			return nil, nil
		}
		return &controlv1.Event{Agents: []*controlv1.Agent{changed}}, nil
	})
	return agent, err
}

func (s *state) managed(caller Caller, id string) (*controlv1.Agent, error) {
	agent, err := s.agent(caller, fold(id))
	switch {
	case err != nil:
		return nil, err
	case !agent.Manager:
		return nil, forbidden("only an owner, or an admin who is assigned to the agent, may do this")
	}
	return s.agents[caller.OrgID][agent.Log.ID].Agent, nil
}

// define writes a definition into a record. What the agent already names need not be open any
// more, or an agent whose program was withdrawn could not even be renamed.
func (s *state) define(caller Caller, record *controlv1.Agent, given Definition, known listings) error {
	var f form
	clean, before := f.definition(given), record.GetSettings()
	if f.scheduling(clean.Settings, given.Settings, before); f.err != nil {
		return f.err
	}
	if !OnModel(clean.Settings) {
		if err := s.checkProgram(clean.Settings, before); err != nil {
			return err
		}
	}
	if pool := clean.Settings.GetWorker(); pool != before.GetWorker() {
		if err := s.mayUsePool(caller, pool); err != nil {
			return err
		}
	}
	if err := s.bindDelegates(caller, record, clean.Settings); err != nil {
		return err
	}
	added := &eventsv1.Settings{McpServers: slices.DeleteFunc(slices.Clone(clean.Settings.GetMcpServers()), func(name string) bool {
		return slices.Contains(before.GetMcpServers(), name)
	})}
	if program := clean.Settings.GetProgram(); program != before.GetProgram() {
		added.Program = program
	}
	if !usesShell(before) {
		added.Tools = clean.Settings.GetTools()
	}
	if advice := s.closedTo(record.GetOrgId(), added); advice != "" {
		return refusal.Invalid("%s", advice)
	}
	if OnModel(clean.Settings) {
		if err := s.checkApprovals(record.GetOrgId(), clean.Settings, before, known); err != nil {
			return err
		}
	}
	record.Name, record.Role, record.Description, record.Settings = clean.Name, clean.Role, clean.Description, clean.Settings
	record.Budget, record.ScopeBudget = clean.Budget, clean.ScopeBudget
	if number := s.numberOf(record); number != record.GetVersion() {
		record.Version, record.Restores = number, 0
	}
	return nil
}

func (s *state) logsOf(orgID string) (logs []events.Agent) {
	for _, agent := range s.agents[orgID] {
		logs = append(logs, logOf(agent.Agent))
	}
	return logs
}
