//go:build chaos

package chaos

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/houston/houston/pkg/api"
)

// history is all that the checks judge. Times count from the beginning of the run.
type history struct {
	agents []*agentHistory
	// waiters are the agents whose turns wait, delegate or come from schedules.
	waiters []*agentHistory
	// pooled are the agents that run on workers.
	pooled []*agentHistory
	faults []fault
	// office is nil in a short run.
	office *office
	jumps  jumps
	// converted is when the streams had their new format, and upgraded when all processes had. Both are 0 with no upgrade.
	converted, upgraded time.Duration
	feeds               []*feed
	// posts are what reached the webhook receiver.
	posts map[turnID][]post
	// effects counts the runs of each unsafe tool call and program, by its name.
	effects map[string]int
	// sightings are what the programs told, in order, and then what the model did.
	sightings []sighting
	// calls are those that the waiters' model made, by its own ids, and tasks what the remote agent got, by input.
	calls map[string]modelCall
	tasks map[string]remoteTask
	// deeds are the runs of workers' steps. Their times are the clock's, on which the run began at began.
	deeds   []deed
	intents map[attempt]intent
	began   time.Time
}

func (h *history) everyAgent() []*agentHistory { return slices.Concat(h.agents, h.waiters, h.pooled) }

type fault struct {
	role     string
	kind     faultKind
	from, to time.Duration
	// struck is when the fault was in place: after SIGTERM, when the process had gone.
	struck  time.Duration
	victims []string
	// led has the partitions of which the victim was, or may have been, the leader.
	led []int
}

type agentKind string

const (
	echoAgent    agentKind = "echo"
	modelAgent   agentKind = "model"
	unsafeAgent  agentKind = "unsafe"
	restartAgent agentKind = "restart"
	// notingAgent is a program that reads and writes its workspace.
	notingAgent agentKind = "noting"
	// A leadAgent waits and delegates. A clerkAgent works for it, and needs an approval to pay.
	leadAgent  agentKind = "lead"
	clerkAgent agentKind = "clerk"
	// A scribeAgent runs on workers, and so does the aideAgent that works for it.
	scribeAgent agentKind = "scribe"
	aideAgent   agentKind = "aide"
)

func (k agentKind) onWorkers() bool { return k == scribeAgent || k == aideAgent }

type agentHistory struct {
	id, org   string
	kind      agentKind
	partition int
	// queues says that its clients use queues and scopes. The others' are refused while it is busy.
	queues, shared bool
	// veteran says that a run with an upgrade makes it before that. Format 1 has only shared workspaces.
	veteran bool
	// concurrency is what it was made with.
	concurrency int

	requests   []request
	watches    []watch
	timetables []timetable
	// missions are what was there at the end, oldest first.
	missions []*mission
	// log is its inbox and all its lanes, by position.
	log []logged
}

type verb string

const (
	startTurn   verb = "start"
	cancelTurn  verb = "cancel"
	readMission verb = "get"
	// resumeStream is recorded only with a 204, which says that the mission has ended.
	resumeStream verb = "resume"
	sendSignal   verb = "signal"
	approve      verb = "approval"

	setConcurrency verb = "change of concurrency"
	pauseAgent     verb = "pause"
	resumeAgent    verb = "resumption"
)

// request is one HTTP exchange. With no answer, its status is 0.
type request struct {
	verb      verb
	call, ret time.Duration
	// mission is the one in the path, if any.
	mission string
	// input is unique to a start, and shared only by its repeats under one Idempotency-Key.
	input          string
	keyed, webhook bool
	// byAccount sends the account token, and not the API key.
	byAccount   bool
	scope       string
	whenBusy    api.WhenBusy
	concurrency int
	startAt     time.Duration

	status         int
	code           string
	answer         view
	queuedMessages int
}

// mayHaveApplied is true of a success, a broken connection, a 502 and the management API's word for that.
// It is false of a 503.
func (r request) mayHaveApplied() bool {
	return r.status < 300 || r.status == 502 || r.code == "unknown"
}

// lastTurn stands for the number of the turn after which a mission has nothing queued.
const lastTurn = 0

type turnID struct {
	mission string
	number  int
}

// view is a mission as an answer showed it.
type view struct {
	turnID
	status api.Status
}

func viewOf(m api.Mission) view { return view{turnID{m.ID, m.Turn}, m.Status} }

// frame is an SSE frame, with its line as it was sent.
type frame struct {
	api.Frame
	line string
}

// suspends is false of a wait for a worker, in which the turn keeps its room.
func (f frame) suspends() bool {
	var wait api.Wait
	return f.Type == api.FrameWaiting && (json.Unmarshal(f.Data, &wait) != nil || wait.Kind != api.WaitWorker)
}

// watch is one client following a mission until a turn ends, over any number of connections.
type watch struct {
	turn        turnID
	after       int
	frames      []frame
	connections int
	// ended is when the turn's last frame came, or 0 if it never did.
	began, ended time.Duration
}

type mission struct {
	api.Mission
	replay []frame
	// turns are as the log has them, which would show an ending that the API hides.
	turns []storedTurn
}

type storedTurn struct {
	turnID
	input   string
	webhook bool
	// endings has the status of each, and claims counts the runners that took the turn.
	endings       []api.Status
	result, cause string
	claims        int
	// workersLost counts those that fell silent with it.
	workersLost int
	// steers are the inputs that it read while it ran, and withdrawn those that its ending took from the queue.
	steers, withdrawn []string
	interrupted       bool
	// asks says that it ended with an approval pending, and answers that it began with the answer and no input.
	asks, answers, scheduled bool
	// suspension is the position of the one that the turn is in, and suspensions counts them all.
	suspension  uint64
	suspensions int

	// start, end and entry are positions, and at is the time of its first event.
	start, end, entry uint64
	lane              uint32
	at, endedAt       time.Duration

	delivered bool
	lastError string
}

func (t storedTurn) status() api.Status {
	if len(t.endings) == 0 {
		return api.Running
	}
	return t.endings[0]
}

func (t storedTurn) ran() bool { return t.input != "" || t.answers }

func (t storedTurn) canceled() bool { return t.status() == api.Canceled && !t.interrupted }

// heard is all that the turn was told, in order.
func (t storedTurn) heard() []string {
	if !t.ran() {
		return nil
	}
	return append([]string{t.input}, t.steers...)
}

// lastHeard is what every kind of agent answers with.
func (t storedTurn) lastHeard() string {
	if len(t.steers) == 0 {
		return t.input
	}
	return t.steers[len(t.steers)-1]
}

func (a *agentHistory) turns() (turns []storedTurn) {
	for _, m := range a.missions {
		turns = append(turns, m.turns...)
	}
	return turns
}

type post struct {
	delivery string
	status   api.Status
	accepted bool
}

// asOf is the moment of which a read must show all. That is its call, or a little earlier if its partition's
// leader is cut off or paused.
func (h *history) asOf(partition int, r request) time.Duration {
	if slices.ContainsFunc(h.faults, func(f fault) bool {
		return (f.kind == cut || f.kind == pause) && slices.Contains(f.led, partition) && r.ret >= f.from && r.call <= f.to+deposedWithin
	}) {
		return r.call - staleFor
	}
	return r.call
}
