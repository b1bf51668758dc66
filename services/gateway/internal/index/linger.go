package index

import (
	"time"

	"github.com/houston/houston/pkg/events"
)

const lingerPerTurn, maxLinger = 200 * time.Microsecond, 10 * time.Millisecond

// running is about how many of a partition's turns run. It does not count those from before a follower began.
type running int

func (r *running) see(class events.Class) {
	if class == events.ClassCommand {
		*r++
	} else if class == events.ClassEnded && *r > 0 {
		*r--
	}
}

// linger is how long the next batch may gather. Much of a transaction's cost is fixed, and the more turns
// run, the more events will share it. An event that came alone shows that there is time to spare.
func (r running) linger(batch int, waiting uint64) time.Duration {
	if batch < 2 || waiting > 0 {
		return 0
	}
	return min(time.Duration(r)*lingerPerTurn, maxLinger)
}
