//go:build chaos

package chaos

import (
	"slices"
	"time"

	"github.com/houston/houston/pkg/api"
)

// history is all that the checks judge. Times count from the beginning of the run.
type history struct {
	agents []*agentHistory
	faults []fault
	// posts are what reached the webhook receiver.
	posts map[turnID][]post
	// effects counts the runs of each unsafe tool call and program, by its name.
	effects map[string]int
}

type fault struct {
	role     string
	kind     faultKind
	from, to time.Duration
	// led has the partitions of which the victim was, or may have been, the leader.
	led []int
}

type agentKind string

const (
	echoAgent    agentKind = "echo"
	modelAgent   agentKind = "model"
	unsafeAgent  agentKind = "unsafe"
	restartAgent agentKind = "restart"
)

type agentHistory struct {
	id, org   string
	kind      agentKind
	partition int

	requests []request
	watches  []watch
	// missions are what was there at the end, oldest first.
	missions []*mission
}

type verb string

const (
	startTurn   verb = "start"
	cancelTurn  verb = "cancel"
	readMission verb = "get"
	// resumeStream is recorded only with a 204, which says that the mission has ended.
	resumeStream verb = "resume"
)

// request is one HTTP exchange. With no answer, its status is 0.
type request struct {
	verb      verb
	call, ret time.Duration
	// mission is the one in the path, if any.
	mission string
	// input is unique to a start, and shared only by its repeats under one Idempotency-Key.
	input string
	keyed bool

	status int
	code   string
	answer view
}

// mayHaveApplied is true of a success, a 502 and a broken connection. It is false of a 503.
func (r request) mayHaveApplied() bool { return r.status < 300 || r.status == 502 }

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

// watch is one client following a mission until a turn ends, over any number of connections.
type watch struct {
	turn        turnID
	after       int
	frames      []frame
	connections int
	// ended is when the turn's last frame came, or 0 if it never did.
	ended time.Duration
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

	delivered bool
	lastError string
}

func (t storedTurn) status() api.Status {
	if len(t.endings) == 0 {
		return api.Running
	}
	return t.endings[0]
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

// mayBeStale reports whether a read overlaps the window that opens when its partition's leader
// is cut off or paused.
func (h *history) mayBeStale(partition int, r request) bool {
	return slices.ContainsFunc(h.faults, func(f fault) bool {
		return (f.kind == cut || f.kind == pause) && slices.Contains(f.led, partition) &&
			r.ret >= f.from && r.call <= min(f.from+staleFor, f.to+deposedWithin)
	})
}
