//go:build chaos

package chaos

import (
	"math"
	"slices"
	"time"

	projection "github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// logged is what the checks need of a stored event. Its lane is that of its subject, and 0 is the inbox.
type logged struct {
	position uint64
	lane     uint32
	kind     string
	at       time.Duration
	turnID
	seq int
	// batched says that it follows another event in one atomic batch.
	batched bool

	input string
	// entry is the position of the entry that a command, a steer or an ending takes from the queue.
	entry uint64
	// runsIn is the lane that a command gives its turn.
	runsIn             uint32
	front              bool
	interrupts, steers uint64

	status                       api.Status
	result, cause                string
	webhook, interrupted, paused bool

	waitFacts
	workerFacts
}

// The kinds of event that the checks tell apart.
const (
	started  = "started"
	queued   = "queued"
	claimed  = "claimed"
	steered  = "steered"
	ended    = "ended"
	queueSet = "queue_set"

	toolStarted = "tool_started"
	toolEnded   = "tool_ended"
	delegated   = "delegated"
	signaled    = "signaled"
	reported    = "reported"
	handled     = "handled"
	skipped     = "skipped"

	replied      = "reply"
	dismissed    = "dismissed"
	awaitsWorker = "awaits_worker"
)

func loggedOf(record events.Record, lane uint32, began time.Time) logged {
	event := record.Event
	command, entry, steer, ending := event.GetStarted(), event.GetQueued(), event.GetSteered(), event.GetEnded()
	l := logged{
		position: record.Position, lane: lane, kind: events.KindOf(event).Name, at: event.GetTime().AsTime().Sub(began),
		turnID: turnID{event.GetMissionId(), int(event.GetTurn())}, seq: int(event.GetSeq()), batched: event.GetBacklog().GetBehind() > 0,
		input: command.GetInput() + entry.GetInput() + steer.GetInput(), entry: max(command.GetEntry(), steer.GetEntry(), ending.GetEntry()),
		runsIn: command.GetLane(), front: entry.GetFront(), interrupts: entry.GetInterrupts(), steers: entry.GetSteers(),
		result: ending.GetResult(), cause: ending.GetError(), interrupted: ending.GetInterrupted(),
		webhook: projection.Carried(event).GetWebhook() != nil, paused: event.GetQueueSet().GetPaused(),
		waitFacts: waitFactsOf(event, began), workerFacts: workerFactsOf(event),
	}
	if ending != nil {
		l.status = projection.Status(event)
	}
	return l
}

// open is the position of what has not happened: a turn's ending, or an entry's leaving the queue.
const open = math.MaxUint64

// storedEntry is a start or a message that waited, until the event at the position left.
type storedEntry struct {
	logged
	left uint64
}

// moment is a mission as the API should show it from a position on.
type moment struct {
	position uint64
	view
	queuedMessages int
}

// reading is an agent's log, put together with none of the product's rules.
type reading struct {
	// turns and entries are in the order of their first events.
	turns   []*storedTurn
	entries []*storedEntry
	// moments are by mission.
	moments map[string][]moment
	// flaws are the events that do not fit those before them.
	flaws findings

	// running and queue have the turns that ran and the entries, by their positions.
	running stretches[*storedTurn, uint64]
	queue   stretches[*storedEntry, uint64]
	entryAt map[uint64]*storedEntry

	byID map[turnID]*storedTurn
	// latest, waiting and seq are by mission.
	latest  map[string]*storedTurn
	waiting map[string][]*storedEntry
	seq     map[string]int
}

func read(log []logged) *reading {
	r := &reading{
		moments: map[string][]moment{}, byID: map[turnID]*storedTurn{}, entryAt: map[uint64]*storedEntry{},
		latest: map[string]*storedTurn{}, waiting: map[string][]*storedEntry{}, seq: map[string]int{},
	}
	for _, e := range log {
		switch e.kind {
		case queueSet, signaled, reported, handled, skipped:
			continue
		case queued:
			entry := &storedEntry{e, open}
			r.entryAt[e.position] = entry
			r.entries, r.waiting[e.mission] = append(r.entries, entry), append(r.waiting[e.mission], entry)
		default:
			r.apply(e)
		}
		r.moments[e.mission] = append(r.moments[e.mission], r.moment(e))
	}
	r.running = stretchesOf(r.ran(), func(turn *storedTurn) (uint64, uint64) { return turn.start, turn.end })
	r.queue = stretchesOf(r.entries, func(entry *storedEntry) (uint64, uint64) { return entry.position, entry.left })
	return r
}

func (r *reading) apply(e logged) {
	if e.seq != r.seq[e.mission]+1 {
		r.flaws.add("event %d of %v, at position %d, follows its event %d", e.seq, e.turnID, e.position, r.seq[e.mission])
	}
	r.seq[e.mission] = e.seq
	// An ending in the inbox ends a suspended turn, or is all that there is of one that never ran.
	if turn, inInbox := r.byID[e.turnID], e.lane == 0; turn != nil && inInbox && (e.woken != nil || (e.kind == ended && turn.suspension != 0)) {
		if e.woken != nil && e.woken.suspension != turn.suspension {
			r.flaws.add("%v goes on at position %d from a suspension that it is not in", e.turnID, e.position)
		}
		turn.suspension, turn.lane = 0, e.runsIn
	} else if e.kind == started || (e.kind == ended && inInbox && (turn == nil || !turn.laneless())) {
		turn := &storedTurn{turnID: e.turnID, input: e.input, webhook: e.webhook, start: e.position, end: open, lane: e.runsIn, entry: e.entry, at: e.at}
		turn.answers, turn.scheduled = e.approval != nil, e.schedule != ""
		if last := r.latest[e.mission]; (last == nil && e.number != 1) || (last != nil && (last.end == open || e.number != last.number+1)) {
			r.flaws.add("%v, at position %d, does not follow the ending of the turn before", e.turnID, e.position)
		}
		r.turns, r.byID[e.turnID], r.latest[e.mission] = append(r.turns, turn), turn, turn
	}
	turn := r.byID[e.turnID]
	if turn == nil {
		r.flaws.add("the event at position %d belongs to no turn", e.position)
		return
	}
	if turn.end != open || turn.suspension != 0 || (e.kind != started && e.lane != turn.lane) {
		r.flaws.add("the event at position %d lies outside its turn %v", e.position, e.turnID)
	}
	taken := r.take(e)
	switch e.kind {
	case claimed:
		turn.claims++
	case dismissed:
		if e.lost {
			turn.workersLost++
		}
	case steered:
		turn.steers = append(turn.steers, e.input)
	case ended:
		if e.wait != nil {
			turn.suspension, turn.suspensions = e.position, turn.suspensions+1
			return
		}
		turn.asks, turn.endedAt = e.asks != "", e.at
		turn.endings, turn.result, turn.cause, turn.interrupted = append(turn.endings, e.status), e.result, e.cause, e.interrupted
		turn.end, turn.withdrawn = min(turn.end, e.position), append(turn.withdrawn, taken...)
	}
}

// take gives the inputs of the entries that leave the queue with an event.
func (r *reading) take(e logged) (inputs []string) {
	all := e.kind == ended && e.status == api.Canceled && !e.interrupted
	r.waiting[e.mission] = slices.DeleteFunc(r.waiting[e.mission], func(entry *storedEntry) bool {
		if all || entry.position == e.entry || (e.kind == ended && entry.woken != nil) {
			entry.left, inputs = e.position, append(inputs, entry.input)
		}
		if entry.position == e.entry && e.kind == steered && entry.steers != r.byID[e.turnID].start {
			r.flaws.add("%v read %s, which was no steer of it", e.turnID, entry.input)
		}
		return entry.left != open
	})
	if e.entry != 0 && (len(inputs) == 0 || (e.kind != ended && inputs[0] != e.input)) {
		r.flaws.add("%v took %s from position %d, where it did not wait", e.turnID, e.input, e.entry)
	}
	return inputs
}

func (r *reading) moment(e logged) moment {
	last, waiting := r.latest[e.mission], r.waiting[e.mission]
	m := moment{position: e.position, view: view{turnID{e.mission, 1}, api.Queued}, queuedMessages: len(waiting) - 1}
	switch {
	case last == nil:
	case last.end == open, len(waiting) == 0:
		m.view, m.queuedMessages = view{last.turnID, last.status()}, len(waiting)
	case last.ran() && waiting[0].position < last.end:
		m.view, m.queuedMessages = view{last.turnID, api.Running}, len(waiting)
	default:
		m.number = last.number + 1
	}
	return m
}

func (r *reading) turnsByMission() map[string][]storedTurn {
	turns := map[string][]storedTurn{}
	for _, turn := range r.turns {
		turns[turn.mission] = append(turns[turn.mission], *turn)
	}
	return turns
}

// ran lists the turns that have a command.
func (r *reading) ran() []*storedTurn {
	return slices.DeleteFunc(slices.Clone(r.turns), func(turn *storedTurn) bool { return !turn.ran() })
}
