//go:build chaos

package chaos

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
)

const (
	// A client gives up on a paused gateway before it wakes, so that some requests apply late.
	requestTimeout = 6 * time.Second
	retryWait      = 100 * time.Millisecond
)

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// client is one of several that compete for an agent. Each request goes to a random gateway.
type client struct {
	*run
	agent  *agentHistory
	random *rand.Rand
}

func (c *client) oneIn(n int) bool { return c.random.IntN(n) == 0 }

// work starts turns while starting lasts, and sees each to its end while ctx does.
func (c *client) work(ctx, starting context.Context) {
	var last api.Mission
	for pace.Pause(starting, time.Duration(c.random.IntN(20))*time.Millisecond) {
		c.intermission.pass()
		followUp := ""
		if c.oneIn(5) {
			followUp = last.ID
		}
		turn, after, ok := c.start(ctx, starting, request{mission: followUp})
		if !ok {
			// Someone's turn is in the way. Waiting for it makes the clients race for the next.
			var list api.MissionList
			if c.exchange(ctx, &request{}, http.MethodGet, "?status=running", "", &list); len(list.Missions) == 0 {
				pace.Pause(ctx, retryWait)
				continue
			}
			turn = list.Missions[0]
		}
		last = turn
		if c.oneIn(8) {
			pace.Pause(ctx, time.Duration(c.random.IntN(150))*time.Millisecond)
			c.cancel(ctx, turn.ID)
		}
		c.sometimesGet(ctx, turn.ID)
		c.watch(ctx, viewOf(turn).turnID, after)
		c.sometimesGet(ctx, turn.ID)
	}
}

func (c *client) cancel(ctx context.Context, mission string) {
	c.ask(ctx, request{verb: cancelTurn, mission: mission}, http.MethodPost, "/"+mission+"/cancel", "")
}

func (c *client) sometimesGet(ctx context.Context, mission string) {
	if c.oneIn(3) {
		c.ask(ctx, request{verb: readMission, mission: mission}, http.MethodGet, "/"+mission, "")
	}
}

// start repeats a request with a key until it has an answer, and now and then once more.
func (c *client) start(ctx, starting context.Context, r request) (turn api.Mission, after int, ok bool) {
	r.verb, r.input, r.keyed = startTurn, "input-"+strconv.FormatInt(c.inputs.Add(1), 10), c.oneIn(2)
	path, body := "", api.StartRequest{Input: r.input, Scope: r.scope, WhenBusy: r.whenBusy}
	if r.whenBusy == api.Queue && c.oneIn(2) {
		body.WhenBusy = "" // It is the agent's default.
	}
	if r.mission != "" {
		path = "/" + r.mission + "/messages"
	} else if r.webhook = r.webhook || c.oneIn(3); r.webhook {
		body.Webhook = &api.Webhook{URL: c.world.receiver}
	}
	for {
		turn, status := c.ask(ctx, r, http.MethodPost, path, harness.JSON(body))
		switch unsettled := status == 0 || status >= 500; {
		case r.keyed && (unsettled || (status == http.StatusAccepted && c.oneIn(8))) && pace.Pause(starting, retryWait):
		case status != http.StatusAccepted:
			return turn, 0, false
		case r.mission == "":
			c.missions.Add(1)
			return turn, 0, true
		default:
			return turn, *turn.After, true
		}
	}
}

// ask makes a request about one mission, and records it.
func (c *client) ask(ctx context.Context, r request, method, path, body string) (answer api.Mission, status int) {
	c.exchange(ctx, &r, method, path, body, &answer)
	r.answer, r.queuedMessages = viewOf(answer), answer.QueuedMessages
	c.note(func(*history) { c.agent.requests = append(c.agent.requests, r) })
	return answer, r.status
}

func (c *client) exchange(ctx context.Context, r *request, method, path, body string, answer any) {
	c.exchangeAt(ctx, r, method, harness.Missions(c.agent.id)+path, body, answer)
}

func (c *client) exchangeAt(ctx context.Context, r *request, method, path, body string, answer any) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	header := http.Header{}
	if r.keyed {
		header.Set("Idempotency-Key", r.input)
	}
	if r.byAccount {
		header.Set("Authorization", "Bearer "+c.cluster.operator.AccountToken)
	}
	r.call = c.now()
	defer func() { r.ret = c.now() }()
	response, err := c.send(ctx, method, path, body, header)
	if err != nil {
		return
	}
	defer response.Body.Close()
	var refusal api.Error
	if response.StatusCode >= 400 {
		answer = &refusal
	}
	if read, err := io.ReadAll(response.Body); err == nil && (answer == nil || json.Unmarshal(read, answer) == nil) {
		r.status, r.code = response.StatusCode, refusal.Code
	}
}

func (c *client) send(ctx context.Context, method, path, body string, header http.Header) (*http.Response, error) {
	header.Set("Authorization", cmp.Or(header.Get("Authorization"), "Bearer "+c.cluster.operator.APIKey))
	return c.sendTo(ctx, method, path, body, header)
}

func (c *client) sendTo(ctx context.Context, method, path, body string, header http.Header) (*http.Response, error) {
	gateways := c.gateways
	for {
		if address := gateways[c.random.IntN(len(gateways))].address(forClients); address != "" {
			r, err := http.NewRequestWithContext(ctx, method, "http://"+address+path, strings.NewReader(body))
			if err != nil {
				return nil, err
			}
			r.Header = header
			header.Set("X-Houston-Org", c.agent.org)
			return web.Do(r)
		}
		if !pace.Pause(ctx, retryWait/10) {
			return nil, ctx.Err()
		}
	}
}

// watch follows a turn to its end, or with lastTurn a mission until there is no more.
// Beside what faults break, it hangs up by itself now and then.
func (c *client) watch(ctx context.Context, turn turnID, after int) {
	w := watch{turn: turn, after: after, began: c.now()}
	for w.ended == 0 && ctx.Err() == nil {
		r, before := request{verb: resumeStream, mission: turn.mission, call: c.now()}, len(w.frames)
		r.status = c.stream(ctx, turn.mission, after, func(f frame) bool {
			w.frames, after = append(w.frames, f), f.Seq
			if f.Mission != nil && f.Mission.Turn == turn.number {
				w.ended = c.now()
			}
			return w.ended == 0 && !c.oneIn(8)
		})
		if r.ret = c.now(); r.status == http.StatusNoContent {
			c.note(func(*history) { c.agent.requests = append(c.agent.requests, r) })
			if last := len(w.frames) - 1; turn.number == lastTurn && last >= 0 && w.frames[last].Mission != nil {
				w.turn.number, w.ended = w.frames[last].Mission.Turn, c.now()
			}
		}
		if len(w.frames) > before {
			w.connections++
		} else if w.ended == 0 {
			pace.Pause(ctx, retryWait)
		}
	}
	c.note(func(*history) { c.agent.watches = append(c.agent.watches, w) })
}

// stream reads one connection's frames for as long as take wants more.
func (c *client) stream(ctx context.Context, mission string, after int, take func(frame) bool) (status int) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.send(ctx, http.MethodGet, harness.Missions(c.agent.id)+"/"+mission+"/events", "", http.Header{"Last-Event-Id": {strconv.Itoa(after)}})
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return response.StatusCode
		}
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			f := frame{line: data}
			if err := json.Unmarshal([]byte(data), &f.Frame); err != nil {
				c.t.Errorf("the frame %q is not JSON: %v", data, err)
			}
			if !take(f) {
				return response.StatusCode
			}
		}
	}
}
