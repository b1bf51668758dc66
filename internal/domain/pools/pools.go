// Package pools is how gateways and runners speak of workers, over core NATS. None of it is stored:
// what is true of a turn is always what its log says.
package pools

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/ids"
)

// Beat is how often a worker sends a heartbeat.
const Beat = time.Second

// Pool is an organization's workers of one name. Both fields are tokens of a subject.
type Pool struct{ Org, Name string }

func (p Pool) subject(topic string) string {
	return "houston.worker." + topic + "." + p.Org + "." + p.Name
}

// Offers is where runners offer assignments to the polls that wait, which are one queue group.
func (p Pool) Offers() string { return p.subject("offer") }

// Polls is where a gateway says that a poll has begun to wait.
func (p Pool) Polls() string { return p.subject("poll") }

// Holder is where the runner that holds a turn hears its worker. It names the pool, so no token reaches another's turn.
func (p Pool) Holder(start uint64) string {
	return p.subject("turn") + "." + strconv.FormatUint(start, 10)
}

// Lease names one assignment of a turn to a worker.
type Lease struct {
	AgentID, MissionID string
	// Start is the position of the command of the turn's present leg.
	Start   uint64
	Session string
}

func (l Lease) String() string {
	return fmt.Sprintf("%s.%s.%d.%s", l.AgentID, l.MissionID, l.Start, l.Session)
}

// ParseLease reads what [Lease.String] wrote.
func ParseLease(text string) (_ Lease, valid bool) {
	parts := strings.SplitN(text, ".", 4)
	if len(parts) < 4 {
		return Lease{}, false
	}
	start, err := strconv.ParseUint(parts[2], 10, 64)
	lease := Lease{AgentID: parts[0], MissionID: parts[1], Start: start, Session: parts[3]}
	return lease, err == nil && ids.Valid(lease.AgentID, ids.Short) && ids.Valid(lease.MissionID, ids.Long) && ids.Valid(lease.Session, ids.Short)
}
