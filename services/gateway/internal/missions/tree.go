package missions

import (
	"cmp"
	"context"
	"errors"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// maxCounted bounds the unfinished descendants whose usage a cancel reads, so that it stays quick on any tree.
const maxCounted = 300

// closeWait is for a suspended turn that is to go on or to end. Its mission then lists the children, and has
// what they used. Of those that are about to be canceled, that is what they have stored so far.
func (s *Service) closeWait(ctx context.Context, agent events.Agent, row index.Mission, t *turn) (err error) {
	t.abandoned = unreported(row, t.wait)
	tree := tree{Service: s, unfinished: maxCounted}
	t.carried, err = tree.withChildren(ctx, agent, row, t.carried)
	return err
}

// unreported are the remote tasks of a mission's wait that have not ended.
func unreported(row index.Mission, wait *eventsv1.Wait) (tasks []*eventsv1.Child) {
	for i, child := range wait.GetChildren() {
		if child.GetRemote() && i < len(row.Wait.Children) && row.Wait.Children[i].Answer == 0 {
			tasks = append(tasks, child)
		}
	}
	return tasks
}

// tree reads down from a parent.
type tree struct {
	*Service
	// unfinished is how many more such descendants it may read.
	unfinished int
}

func (t *tree) withChildren(ctx context.Context, agent events.Agent, parent index.Mission, mission *eventsv1.Mission) (*eventsv1.Mission, error) {
	for _, child := range parent.Wait.Children {
		if !child.Exists {
			continue
		}
		agent.ID = child.AgentID
		used, err := t.usage(ctx, agent, child)
		if err != nil && !errors.Is(err, refusal.ErrMissionNotFound) {
			return mission, err
		}
		mission = events.WithChild(mission, &eventsv1.Child{Agent: child.AgentID, Id: child.MissionID}, used)
	}
	return mission, nil
}

func (t *tree) usage(ctx context.Context, agent events.Agent, child events.Awaited) (*eventsv1.Usage, error) {
	if child.Answer != 0 {
		ending, err := t.read.Outline(ctx, agent, child.Answer)
		return view.Carried(ending).GetUsage(), err
	}
	if t.unfinished--; t.unfinished < 0 {
		return nil, nil
	}
	row, err := t.read.Row(agent, child.MissionID)
	if err != nil || len(row.Turns) == 0 {
		return nil, err
	}
	latest, err := t.read.Outline(ctx, agent, row.Latest())
	mission := view.Carried(latest)
	if err == nil && row.Runs() {
		lane := t.log.Agent(agent).FromCommand(events.Record{Position: row.Latest(), Event: latest})
		err = lane.CatchUp(ctx, func(record events.Record) {
			if ended := record.Event.GetEnded(); ended.GetStart() == row.Latest() { // The last reply may share its message.
				mission = ended.GetMission()
			}
			mission = cmp.Or(lane.Turn.Mission, mission)
		})
	} else if err == nil {
		mission, err = t.withChildren(ctx, agent, row, mission)
	}
	return mission.GetUsage(), err
}
