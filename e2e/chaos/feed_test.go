//go:build chaos

package chaos

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
)

// feed is what one client pieced together of an organization's, over any number of connections.
type feed struct {
	org         string
	notices     []notice
	connections int
	// expired counts the 410s, for which nothing here gives a reason.
	expired int
}

// notice is a frame of the feed. Its id begins with the position of its event, and its part of that.
type notice struct {
	position, part uint64
	kind           api.EventType
	mission        string
}

// tail follows the feed until ctx ends, and hangs up by itself now and then.
func (c *client) tail(ctx context.Context, f *feed) {
	for id := "0"; ctx.Err() == nil; pace.Pause(ctx, retryWait/10) {
		id = c.tailOnce(ctx, f, id)
	}
}

func (c *client) tailOnce(ctx context.Context, f *feed, id string) (last string) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.send(ctx, http.MethodGet, "/v1/events", "", http.Header{"Last-Event-Id": {id}})
	if err != nil {
		return id
	}
	defer response.Body.Close()
	c.note(func(*history) {
		switch response.StatusCode {
		case http.StatusGone:
			f.expired++
		case http.StatusOK:
			f.connections++
		}
	})
	next := id
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return id
		}
		if given, ok := strings.CutPrefix(line, "id: "); ok {
			next = strings.TrimSpace(given)
		} else if data, ok := strings.CutPrefix(line, "data: "); ok {
			var event api.Event
			var n notice
			_, err := fmt.Sscanf(next, "%d-%d", &n.position, &n.part)
			if err := errors.Join(err, json.Unmarshal([]byte(data), &event)); err != nil {
				c.t.Errorf("the feed's frame %s, %q: %v", next, data, err)
			}
			n.kind, n.mission = event.Type, event.Mission.ID
			c.note(func(*history) { f.notices = append(f.notices, n) })
			if id = next; c.oneIn(40) {
				return id
			}
		} else if line == "\n" {
			id = next
		}
	}
}

// tailFeeds follows each organization's. Finish waits until they have all that the audit read of the logs.
func (r *run) tailFeeds() (finish func()) {
	ctx, stop := context.WithCancel(r.t.Context())
	var tails sync.WaitGroup
	for i, a := range r.history.agents {
		if !slices.ContainsFunc(r.history.feeds, func(f *feed) bool { return f.org == a.org }) {
			f, c := &feed{org: a.org}, &client{run: r, agent: a, random: rand.New(rand.NewPCG(r.seed, uint64(900+i)))}
			r.history.feeds = append(r.history.feeds, f)
			tails.Go(func() { c.tail(ctx, f) })
		}
	}
	return func() {
		defer time.AfterFunc(20*time.Second, stop).Stop()
		for behind := true; behind && pace.Pause(ctx, retryWait); {
			r.note(func(h *history) {
				behind = slices.ContainsFunc(h.feeds, func(f *feed) bool {
					owed := f.owed(h)
					return len(owed) > 0 && (len(f.notices) == 0 || f.notices[len(f.notices)-1].position < owed[len(owed)-1].position)
				})
			})
		}
		stop()
		tails.Wait()
	}
}

// owed are the notices of the organization's commands and endings.
func (f *feed) owed(h *history) (owed []notice) {
	for _, a := range h.everyAgent() {
		for _, l := range a.log {
			n := notice{position: l.position, mission: l.mission, kind: api.EventType("mission." + l.status)}
			if l.kind == started {
				n.kind = api.EventStarted
			} else if l.status == api.Running {
				n.kind = api.EventWaiting
			}
			if a.org == f.org && (l.kind == started || l.kind == ended) {
				owed = append(owed, n)
			}
		}
	}
	slices.SortFunc(owed, func(a, b notice) int { return cmp.Compare(a.position, b.position) })
	return owed
}

// checkFeeds holds if each feed told of every command and ending once, in the log's order.
func checkFeeds(h *history) (found findings) {
	for _, f := range h.feeds {
		for i := 1; i < len(f.notices); i++ {
			if a, b := f.notices[i-1], f.notices[i]; cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(a.part, b.part)) >= 0 {
				found.add("the feed gave %+v after %+v", b, a)
			}
		}
		got := slices.DeleteFunc(slices.Clone(f.notices), func(n notice) bool { return n.kind == api.EventQueued || n.part > 0 })
		for i, want := range f.owed(h) {
			if i >= len(got) || got[i] != want {
				found.add("the feed lacks %+v, and has %+v", want, got[min(i, len(got)):min(i+1, len(got))])
				break
			}
		}
		if f.expired > 0 || f.connections < 2 {
			found.add("the feed got 410 %d times, in %d connections", f.expired, f.connections)
		}
	}
	return found
}

func TestTheFeedsCheckCatchesAGapARepeatAndA410(t *testing.T) {
	log := []logged{{position: 1, kind: started}, {position: 5, kind: ended, status: api.Failed}}
	first, last := notice{position: 1, kind: api.EventStarted}, notice{position: 5, kind: api.EventFailed}
	for name, f := range map[string]feed{
		"sound": {notices: []notice{first, last}}, "a gap": {notices: []notice{last}}, "cut short": {notices: []notice{first}},
		"a repeat": {notices: []notice{first, last, last}}, "a 410": {notices: []notice{first, last}, expired: 1},
	} {
		f.connections = 2
		if found := checkFeeds(&history{agents: []*agentHistory{{log: log}}, feeds: []*feed{&f}}); (len(found) == 0) != (name == "sound") {
			t.Errorf("%s gave %q", name, found)
		}
	}
}
