package survey

import (
	"context"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/quota"
)

// QueueLength is how many places each part of a [Queue] has.
const QueueLength = 50

// Hold is what keeps a mission from running. Of several, it is the one that must end first.
type Hold int

// The holds. A running turn has none, and neither has an entry that is about to start.
const (
	HoldNone Hold = iota
	// HoldBusy is an agent with no room, and HoldScope a scope that has an earlier turn running or in line.
	HoldBusy
	HoldScope
	HoldPaused
	HoldBudget
	HoldStartTime
	// HoldSuspended is the mission's own wait, and HoldEarlier a turn of its conversation or a run of its schedule.
	HoldSuspended
	HoldEarlier
)

// Place is a running turn, an entry of the queue, or a mission that is out of line.
type Place struct {
	MissionID, Title, Scope string
	// Position tells apart the places of one mission.
	Position uint64
	// Since is when an entry in line was accepted.
	Since time.Time
	// Message says that it is not the mission's start, and Front that it went ahead of others.
	Message, Front bool
	Hold           Hold
	// Until is when a budget resets or a start is due. Wait is a suspended turn's.
	Until time.Time
	Wait  *api.Wait
	// Withdrawable counts the requests that a withdrawal would take, and is 0 while the mission has a turn open.
	Withdrawable int
	// Moved is [index.Mission.Moved].
	Moved uint64
}

// Queue is the beginning of an agent's work. Read again, it takes from the log only what has changed.
type Queue struct {
	Inbox events.Inbox
	// Line is in the order in which it will run. Aside waits for something other than room.
	Running, Line, Aside []Place

	labels map[uint64]label // By [index.Mission.Latest].
}

type label struct {
	title, scope string
	wait         *api.Wait
}

// ReadQueue fills in the queue of an agent that [Service.Activities] just gave.
func (s *Service) ReadQueue(ctx context.Context, agent Activity, queue *Queue) error {
	look := queueLook{service: s, agent: agent, now: time.Now(), rows: map[string]index.Mission{}}
	if err := s.index.View(agent.Log, func(x index.Snapshot) { look.fill(x, queue) }); err != nil {
		return err
	}
	labels, err := s.labels(ctx, agent.Log, look.rows, queue.labels)
	if err != nil {
		return err
	}
	queue.labels = labels
	for _, part := range [][]Place{queue.Running, queue.Line, queue.Aside} {
		for i, place := range part {
			found := labels[look.rows[place.MissionID].Latest()]
			if part[i].Title, part[i].Scope = found.title, found.scope; place.Hold == HoldSuspended {
				part[i].Wait = found.wait
			}
		}
	}
	return nil
}

// labels reads those of some missions that are not known. One that is erased meanwhile gets none.
func (s *Service) labels(ctx context.Context, agent events.Agent, rows map[string]index.Mission, known map[uint64]label) (map[uint64]label, error) {
	labels, unread := make(map[uint64]label, len(rows)), []index.Mission{}
	for _, row := range rows {
		if found, read := known[row.Latest()]; read {
			labels[row.Latest()] = found
		} else {
			unread = append(unread, row)
		}
	}
	defer budget.Release(ctx)
	missions, err := s.read.Missions(ctx, agent.Partition, unread)
	if err != nil {
		return nil, err
	}
	for mission, err := range missions {
		if err != nil {
			return nil, err
		}
		// By way of runes, a copy that does not keep a large text alive.
		labels[rows[mission.ID].Latest()] = label{string([]rune(view.Clip(mission.Title, titleLength))), mission.Scope, mission.Waiting}
	}
	return labels, nil
}

// queueLook is one look at the index.
type queueLook struct {
	service *Service
	agent   Activity
	now     time.Time
	rows    map[string]index.Mission
}

func (l queueLook) fill(x index.Snapshot, queue *Queue) {
	inbox := x.Inbox()
	queue.Inbox, queue.Running, queue.Line, queue.Aside = inbox, nil, nil, nil
	taken := map[string]bool{}
	for i, turn := range inbox.Running {
		if taken[turn.Scope] = true; i < QueueLength {
			queue.Running = append(queue.Running, l.place(x, turn.MissionID, turn.Start))
		}
	}
	spent := quota.Exhausted(x, quota.Binding(l.service.directory, l.agent.Log, "", ""), l.now)
	line, passed := x.Line(QueueLength, func(scope string) bool { return l.scopeSpent(x, scope) != nil })
	room := int(l.agent.Settings.GetConcurrency()) - len(inbox.Running)
	for _, entry := range line {
		place := l.place(x, entry.MissionID, entry.Position)
		place.Since, place.Front = entry.Time.AsTime(), entry.Front
		switch {
		case inbox.Paused:
			place.Hold = HoldPaused
		case spent != nil:
			place.Hold, place.Until = HoldBudget, spent.ResetsAt.Time
		case taken[entry.Scope]:
			place.Hold = HoldScope
		case room <= 0:
			place.Hold = HoldBusy
		default:
			room--
		}
		queue.Line, taken[entry.Scope] = append(queue.Line, place), true
	}
	for _, entry := range passed {
		place := l.place(x, entry.MissionID, entry.Position)
		place.Hold, place.Until = HoldBudget, l.scopeSpent(x, entry.Scope).ResetsAt.Time
		queue.Aside = append(queue.Aside, place)
	}
	for _, row := range x.Aside(QueueLength) {
		if place, waits := l.outOfLine(x, row); waits && len(queue.Aside) < QueueLength {
			queue.Aside = append(queue.Aside, place)
		}
	}
}

// outOfLine is false for a suspended turn that was woken, since that is in line.
func (l queueLook) outOfLine(x index.Snapshot, row index.Mission) (Place, bool) {
	if row.Suspended() {
		place := l.place(x, row.ID, row.Latest())
		place.Hold = HoldSuspended
		return place, row.Waking() == 0
	}
	held := slices.DeleteFunc(row.Waiting(), func(entry index.Entry) bool { return !entry.Held() })
	if len(held) == 0 {
		return Place{}, false
	}
	place := l.place(x, row.ID, held[0].Position)
	if place.Hold = HoldEarlier; held[0].Delayed() {
		place.Hold, place.Until = HoldStartTime, held[0].StartAt
	}
	return place, true
}

func (l queueLook) place(x index.Snapshot, missionID string, position uint64) Place {
	row, read := l.rows[missionID]
	if !read {
		row, _ = x.Mission(missionID)
		l.rows[missionID] = row
	}
	place := Place{MissionID: missionID, Position: position, Moved: row.Moved()}
	asked := row.Asked()
	place.Message = position != row.First && slices.ContainsFunc(asked, func(entry index.Entry) bool { return entry.Position == position })
	if !row.Open() {
		place.Withdrawable = len(asked)
	}
	return place
}

// scopeSpent is a scope's own budget, if it has spent that.
func (l queueLook) scopeSpent(x index.Snapshot, scope string) *api.Budget {
	if l.agent.ScopeBudget == nil || !events.IsNamedScope(scope) {
		return nil
	}
	return quota.Exhausted(x, []quota.Budget{scopeBudget(l.agent.Agent, scope)}, l.now)
}

// Statuses tells how some missions stand, of an agent that the caller has found. One that was erased has none.
func (s *Service) Statuses(agent events.Agent, missionIDs []string) (map[string]api.Status, error) {
	statuses := make(map[string]api.Status, len(missionIDs))
	err := s.index.View(agent, func(x index.Snapshot) {
		for _, id := range missionIDs {
			if row, found := x.Mission(id); found && row.MayWait() {
				statuses[id] = api.Waiting
			} else if found {
				statuses[id] = row.Status
			}
		}
	})
	return statuses, err
}
