package survey

import (
	"context"
	"errors"
	"slices"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// FamilySize is how many missions of one tree are read.
const FamilySize = 200

// Presence is what a reader may learn of a mission that another names.
type Presence int

// Only a mission that is present has more than its name.
const (
	Present Presence = iota
	// Hidden is a mission of an agent that the reader does not see, whether or not it still exists.
	Hidden
	Deleted
	// Remote is another system's task.
	Remote
)

// Kin is one mission in a tree of delegations.
type Kin struct {
	api.Relative
	Presence Presence
	Agent    Activity
	Life
	// Awaited says that a remote task's parent waits for it now.
	Awaited  bool
	Children []*Kin
	// LeftOut counts its children that were past [FamilySize].
	LeftOut int

	// named are its children, read or not.
	named []*Kin
}

// Family is the tree around one mission. Read again, it fetches from the log only the events that are new.
type Family struct {
	Of api.Relative

	marks map[uint64]mark // By position.
}

// Family returns the root of a mission's tree, as far as that lies within the agents that [Service.Activities]
// just gave. Where the tree is too large, those closest to the mission are kept.
func (s *Service) Family(ctx context.Context, agents []Activity, family *Family) (*Kin, error) {
	w := walk{Service: s, agents: map[string]Activity{}, known: family.marks, marks: map[uint64]mark{}, met: map[api.Relative]*Kin{}}
	for _, agent := range agents {
		w.agents[agent.Log.ID] = agent
	}
	var line []*Kin // From the mission up to the root.
	for next := &family.Of; next != nil && w.met[*next] == nil; next = line[len(line)-1].parent {
		kin := &Kin{Relative: *next}
		if err := w.meet(ctx, kin); err != nil {
			return nil, err
		}
		// A parent that is hidden or gone names no child, and one with very many not its oldest.
		if len(line) > 0 && !kin.names(line[len(line)-1].Relative) {
			kin.named = slices.Insert(kin.named, 0, line[len(line)-1])
		}
		line = append(line, kin)
	}
	for i, kin := range line {
		if err := w.descend(ctx, kin, line[max(i-1, 0)]); err != nil {
			return nil, err
		}
	}
	family.marks = w.marks
	return line[len(line)-1], nil
}

// Has reports whether an agent that the caller sees still has a mission.
func (s *Service) Has(agent Activity, missionID string) (has bool, err error) {
	err = s.index.View(agent.Log, func(x index.Snapshot) { has = x.Has(missionID) })
	return has, err
}

func (k *Kin) names(child api.Relative) bool {
	return slices.ContainsFunc(k.named, func(named *Kin) bool { return named.Relative == child })
}

// walk is one reading of a family.
type walk struct {
	*Service
	agents map[string]Activity
	// known are the marks of the reading before, and marks those that this one has used.
	known, marks map[uint64]mark
	met          map[api.Relative]*Kin
}

// descend reads a mission's descendants, by generation. Those of done were read already.
func (w *walk) descend(ctx context.Context, from, done *Kin) error {
	for parents := []*Kin{from}; len(parents) > 0; parents = parents[1:] {
		parent := parents[0]
		for _, child := range parent.named {
			switch {
			case parent == from && child.Relative == done.Relative:
				parent.Children = append(parent.Children, done)
			case w.met[child.Relative] != nil:
			case len(w.met) >= FamilySize:
				parent.LeftOut++
			default:
				if err := w.meet(ctx, child); err != nil {
					return err
				}
				parent.Children, parents = append(parent.Children, child), append(parents, child)
			}
		}
	}
	return nil
}

// meet fills in what the reader may know of a mission.
func (w *walk) meet(ctx context.Context, kin *Kin) error {
	w.met[kin.Relative] = kin
	agent, seen := w.agents[kin.AgentSlug]
	if kin.Remote {
		kin.Presence = Remote
		return nil
	} else if !seen {
		kin.Presence = Hidden
		return nil
	}
	kin.Agent = agent
	row, err := w.read.Row(agent.Log, kin.ID)
	if err == nil {
		err = w.readLife(ctx, kin, row)
	}
	if errors.Is(err, refusal.ErrMissionNotFound) {
		kin.Presence, err = Deleted, nil
	}
	return err
}

// childrenOf adds to those that a mission's latest event lists the ones that it waits for.
func childrenOf(row index.Mission, latest mark) (children []*Kin) {
	for _, child := range latest.children {
		call := latest.tasks[child]
		awaited := child.Remote && slices.ContainsFunc(row.Wait.Children, func(a events.Awaited) bool { return a.CallID == call && a.Answer == 0 })
		children = append(children, &Kin{Relative: child, Awaited: awaited})
	}
	for _, child := range row.Wait.Children {
		if child.Exists || row.Wait.Erased(child) {
			children = append(children, &Kin{Relative: api.Relative{AgentSlug: child.AgentID, ID: child.MissionID}})
		}
	}
	return children
}
