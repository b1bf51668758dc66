package index

import (
	"slices"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// An organization's agents share a partition, so a parent's and its children's events have one order. Each
// changes the other's row, and what is then to be done is a chore that no crash can lose.

// Relative names a mission of the same organization.
type Relative struct{ AgentID, MissionID string }

// Of is the same moment for another agent of the organization.
func (s Snapshot) Of(agentID string) Snapshot {
	s.agent.ID = agentID
	return s
}

// Orphaned reports whether the mission is a child that is to be canceled, since its parent no longer waits for it.
func (m Mission) Orphaned() bool { return m.orphaned && m.result == 0 }

// OwesResult reports whether the mission is a child that has not answered its parent.
func (m Mission) OwesResult() bool { return m.Parent.MissionID != "" && m.result == 0 }

// Awaits finds a local child of the suspended turn. It is nil if there is none.
func (m Mission) Awaits(childID string) *events.Awaited {
	if i := slices.IndexFunc(m.Wait.Children, func(child events.Awaited) bool { return child.MissionID == childID }); i >= 0 {
		return &m.Wait.Children[i]
	}
	return nil
}

// isAwaited reports whether the turn that delegated a mission may still read its result.
func (s Snapshot) isAwaited(child Mission) bool {
	if child.Parent.MissionID == "" {
		return false
	}
	parent, _ := s.Of(child.Parent.AgentID).Mission(child.Parent.MissionID)
	return parent.Open() && parent.Current().Start < child.First
}

// guardsChild reports whether a deleted mission's key is all that keeps its parent from starting it again.
func (s Snapshot) guardsChild(keyHash string) bool {
	return s.tables.launching.Get(missionKey(s.agent, s.tables.requestMission(requestKey(s.agent, keyHash)))) != nil
}

// relative gives a mission to change. It has no First if there is none.
func (d *draft) relative(r Relative) *Mission {
	if !ids.Valid(r.AgentID, ids.Short) || !ids.Valid(r.MissionID, ids.Long) {
		return &Mission{}
	}
	agent := d.agent
	agent.ID = r.AgentID
	return d.batch.draft(agent).mission(r.MissionID)
}

// adopt tells a parent of its child's first entry. The child takes the place of a refusal that raced with it.
func (d *draft) adopt(child *Mission, from *eventsv1.Parent) {
	child.Parent = Relative{AgentID: from.GetAgent(), MissionID: from.GetId()}
	parent := d.relative(child.Parent)
	awaited := parent.Awaits(child.ID)
	if child.orphaned = awaited == nil || parent.Waking() != 0; !child.orphaned {
		awaited.Exists, awaited.Answer = true, 0
	}
}

// answerParent takes a child's ending for its result, if it is that.
func (d *draft) answerParent(child *Mission, record events.Record) {
	if !child.OwesResult() || !events.Settles(record.Event, len(child.Waiting()) > 0) {
		return
	}
	child.result = record.Position
	if awaited := d.relative(child.Parent).Awaits(child.ID); awaited != nil && awaited.Exists {
		awaited.Answer = record.Position
	}
}

// leaveParent is for a child that is erased.
func (d *draft) leaveParent(child Mission) {
	if awaited := d.relative(child.Parent).Awaits(child.ID); awaited != nil && awaited.Exists {
		awaited.Exists, awaited.Answer = false, 0
	}
}

func (d *draft) orphanChildren(parent Mission) {
	for _, child := range parent.Wait.Children {
		if child.Exists && child.Answer == 0 {
			d.relative(Relative{AgentID: child.AgentID, MissionID: child.MissionID}).orphaned = true
		}
	}
}
