package survey

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/usd"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
)

// maxMarks is how many of a mission's latest entries, commands and endings are read for its stretches.
const maxMarks = 60

// Phase is what a mission did for a stretch of time.
type Phase string

// Between its stretches a mission had ended, and nothing was asked of it.
const (
	Queued  Phase = "queued"
	Running Phase = "running"
	// Waiting is for a time, a signal, children or a person.
	Waiting Phase = "waiting"
	// Earlier stands for all before the marks that were read.
	Earlier Phase = "earlier"
)

// Stretch has no To while it goes on.
type Stretch struct {
	Phase    Phase
	From, To time.Time
}

// Life is a mission in outline.
type Life struct {
	Title string
	// Status may be [api.Waiting].
	Status    api.Status
	Cost      *usd.Amount
	Stretches []Stretch

	parent *api.Relative
}

// mark is what is kept of an entry, a command or an ending.
type mark struct {
	at, created time.Time
	turn        uint32
	// next is the phase that it asks for or begins, which is none after a plain ending.
	next            Phase
	wakes, suspends bool
	title           string
	cost            *usd.Amount
	// whole says that children has all, and tasks the calls of the remote ones that a suspension waits for.
	whole    bool
	children []api.Relative
	tasks    map[api.Relative]string
}

func markOf(event *eventsv1.Event) mark {
	mission := view.Mission("", event)
	m := mark{
		at: event.GetTime().AsTime(), created: mission.CreatedAt.Time, turn: event.GetTurn(), wakes: event.GetQueued().GetWoken() != nil, suspends: events.Suspends(event),
		title: strings.Clone(view.Clip(mission.Title, titleLength)), cost: mission.Cost, whole: event.GetSpilled() == nil, children: mission.Children,
	}
	switch {
	case event.GetQueued() != nil:
		m.next = Queued
	case event.GetStarted() != nil:
		m.next = Running
	case m.suspends, mission.PendingInteraction != nil:
		m.next = Waiting
	}
	if m.suspends {
		m.tasks = map[api.Relative]string{}
	}
	for _, child := range event.GetEnded().GetWait().GetChildren() {
		if child.GetRemote() && m.suspends {
			m.tasks[api.Relative{AgentSlug: child.GetAgent(), ID: child.GetId(), Remote: true}] = child.GetCallId()
		}
	}
	return m
}

func (w *walk) readLife(ctx context.Context, kin *Kin, row index.Mission) error {
	all := positionsOf(row)
	recent := all[max(len(all)-maxMarks, 0):]
	if err := w.readMarks(ctx, kin.Agent.Log, append(slices.Clip(recent), row.Latest())); err != nil {
		return err
	}
	latest, found := w.marks[row.Latest()]
	if !found {
		return refusal.ErrMissionNotFound
	}
	// An outline lists no children, and only a mission that was suspended has any.
	if !latest.whole && slices.ContainsFunc(row.Turns, index.Turn.Suspended) {
		record, err := w.read.At(ctx, kin.Agent.Log, row.Latest())
		if budget.Release(ctx); err != nil {
			return err
		}
		latest = markOf(record.Event)
		latest.whole = true
		w.marks[row.Latest()] = latest
	}
	kin.Life = Life{Title: latest.title, Status: row.Status, Cost: latest.cost, Stretches: stretchesOf(row, recent, w.marks)}
	if len(recent) < len(all) && len(kin.Stretches) > 0 {
		kin.Stretches = slices.Insert(kin.Stretches, 0, Stretch{Earlier, latest.created, kin.Stretches[0].From})
	}
	if latest.next == Waiting && row.Rests() {
		kin.Status = api.Waiting
	}
	if row.Parent.MissionID != "" {
		kin.parent = &api.Relative{AgentSlug: row.Parent.AgentID, ID: row.Parent.MissionID}
	}
	kin.named = childrenOf(row, latest)
	// Only the latest mark's children are ever asked for.
	for _, position := range recent {
		if m, found := w.marks[position]; found && position != row.Latest() {
			m.children, m.tasks = nil, nil
			w.marks[position] = m
		}
	}
	return nil
}

func positionsOf(row index.Mission) (positions []uint64) {
	for _, entry := range row.Entries {
		positions = append(positions, entry.Position)
	}
	for _, turn := range row.Turns {
		if positions = append(positions, turn.Start); turn.End != 0 {
			positions = append(positions, turn.End)
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// readMarks passes over a position whose event was erased.
func (w *walk) readMarks(ctx context.Context, agent events.Agent, positions []uint64) error {
	var unknown []uint64
	for _, position := range positions {
		if m, known := w.known[position]; known {
			w.marks[position] = m
		} else if !slices.Contains(unknown, position) {
			unknown = append(unknown, position)
		}
	}
	messages, err := w.read.Messages(ctx, agent.Partition, unknown)
	if err != nil {
		return err
	}
	for message, err := range messages {
		if err != nil {
			return err
		}
		w.marks[message.Position] = markOf(agentlog.Outline(message).Event)
	}
	return nil
}

// stretchesOf goes through a mission's marks at some positions, in order.
func stretchesOf(row index.Mission, positions []uint64, marks map[uint64]mark) (stretches []Stretch) {
	var phase Phase
	suspended := false
	for _, position := range positions {
		m, found := marks[position]
		// A message waits behind the mission's own turn without changing what that does.
		if behind := m.next == Queued && (phase == Running || (suspended && !m.wakes)); !found || behind {
			continue
		}
		next := m.next
		outlasts := func(entry index.Entry) bool {
			return entry.Position < position && (entry.Turn == 0 || entry.Turn > m.turn)
		}
		if suspended = m.suspends; (next == "" || next == Waiting) && !suspended && slices.ContainsFunc(row.Entries, outlasts) {
			next = Queued
		}
		if next == phase {
			continue
		}
		if phase != "" {
			stretches[len(stretches)-1].To = m.at
		}
		if phase = next; phase != "" {
			stretches = append(stretches, Stretch{Phase: phase, From: m.at})
		}
	}
	return stretches
}
