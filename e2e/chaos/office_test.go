//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

const (
	// Each call of pricedModel costs a dollar, and each scope may spend scopeBudget of them.
	pricedModel = "priced"
	scopeBudget = 3
	// A file of so many lines has several chunks.
	linesInline, linesUploaded = 50, 60_000
)

// office is an organization that attaches files, erases missions and spends budgets. The other checks leave it out, since
// they need whole logs.
type office struct {
	filer, spender *agentHistory
	filings        []*filing
	spendings      []*spending
	// counted is how many of the filer's missions the report of usage has.
	counted int
	// audit waits for the clients, and records what the healed cluster has.
	audit func(*store.Log)
}

// filing is a mission whose program counts the lines of its attachment, which all say mark.
type filing struct {
	mark   string
	lines  int
	ending api.Mission
	// inDoubt says that a request was repeated, and so may have left a copy of the file that only expires.
	inDoubt, erased bool
	erasedAt        time.Duration
	// readAgain followed its delete, and lastRead the whole run.
	readAgain, lastRead request
	inLog, inBlobs      bool
}

// spending is a scope in which a client started missions, one after another, until it was refused.
type spending struct {
	scope     string
	completed int
	refused   bool
	// calls is the model's count, and booked the dollars in the report of usage.
	calls  int
	booked float64
}

// openOffice starts its clients, which begin nothing after stop.
func (r *run) openOffice() (stop func()) {
	operator := r.cluster.client(r.gateways[0], r.cluster.createOrg(r.gateways[0], 0, r.orgs...))
	add := func(name string, flags ...string) *agentHistory {
		return &agentHistory{id: operator.CreateAgent(name, append(flags, "--concurrency", "2", "--when-busy", "queue")...), org: operator.Org}
	}
	o := &office{filer: add("filer", "--program", "filing"), spender: add("spender", "--model", "mock/"+pricedModel)}
	harness.Command[struct{}](operator, "agent", "set-budget", o.spender.id, "--usd", fmt.Sprint(scopeBudget), "--per", "month", "--each-scope")
	r.history.office = o

	ctx, giveUp := context.WithCancel(r.t.Context())
	starting, stop := context.WithCancel(ctx)
	clientOf := func(a *agentHistory, n int) *client {
		return &client{run: r, agent: a, random: rand.New(rand.NewPCG(r.seed, uint64(800+n)))}
	}
	var working sync.WaitGroup
	for n := range 2 {
		working.Go(func() { clientOf(o.filer, n).file(ctx, starting) })
		working.Go(func() { clientOf(o.spender, 2+n).spend(ctx, starting) })
	}
	o.audit = func(log *store.Log) {
		// Erasures may have fallen behind while replicas were down.
		defer time.AfterFunc(time.Minute+r.now()/2, giveUp).Stop()
		working.Wait()
		clientOf(o.spender, 4).auditSpendings(ctx)
		clientOf(o.filer, 5).auditFilings(ctx, log)
	}
	return stop
}

// settle repeats a request until its answer is final.
func (c *client) settle(ctx context.Context, r request, method, path, body string, answer any) (_ request, repeated bool) {
	for ; ; repeated = true {
		r.status = 0
		if c.exchangeAt(ctx, &r, method, path, body, answer); (r.status != 0 && r.status < 500) || !pace.Pause(ctx, retryWait) {
			return r, repeated
		}
	}
}

func (c *client) awaitEnding(ctx context.Context, mission api.Mission) api.Mission {
	for mission.Status.Active() && pace.Pause(ctx, 2*retryWait) {
		c.settle(ctx, request{}, http.MethodGet, harness.Path(mission), "", &mission)
	}
	return mission
}

func (c *client) file(ctx, starting context.Context) {
	for c.idle(starting, 2*time.Second) {
		f := &filing{mark: fmt.Sprintf("filed-%d.", c.inputs.Add(1)), lines: pick(c, linesInline, linesInline, linesUploaded)}
		attachment := api.Attachment{Name: "file.lines", Data: []byte(strings.Repeat(f.mark+"\n", f.lines))}
		if f.lines == linesUploaded {
			var upload api.Upload
			_, f.inDoubt = c.settle(ctx, request{}, http.MethodPost, "/v1/agents/"+c.agent.id+"/uploads?name=file.lines", string(attachment.Data), &upload)
			attachment = api.Attachment{Upload: upload.ID}
		}
		body := harness.JSON(api.StartRequest{Input: f.mark, Attachments: []api.Attachment{attachment}})
		start, repeated := c.settle(ctx, request{input: f.mark, keyed: true}, http.MethodPost, harness.Missions(c.agent.id), body, &f.ending)
		if f.inDoubt = f.inDoubt || repeated; start.status != http.StatusAccepted {
			c.t.Errorf("the start of %s got %d %s", f.mark, start.status, start.code)
			continue
		}
		if f.ending = c.awaitEnding(ctx, f.ending); c.oneIn(2) {
			deleted, repeated := c.settle(ctx, request{byAccount: true}, http.MethodDelete, harness.Path(f.ending), "", nil)
			f.erased = deleted.status == http.StatusNoContent || (repeated && deleted.status == http.StatusNotFound)
			f.erasedAt = deleted.ret
			f.readAgain, _ = c.settle(ctx, request{}, http.MethodGet, harness.Path(f.ending), "", &api.Mission{})
		}
		c.note(func(h *history) { h.office.filings = append(h.office.filings, f) })
	}
}

func (c *client) spend(ctx, starting context.Context) {
	for starting.Err() == nil {
		s := &spending{scope: fmt.Sprint("payer-", c.inputs.Add(1))}
		for tries := 0; !s.refused && tries < 3*scopeBudget && c.idle(starting, time.Second); tries++ {
			var mission api.Mission
			r := request{input: fmt.Sprint(s.scope, ".", tries), keyed: true}
			r, _ = c.settle(ctx, r, http.MethodPost, harness.Missions(c.agent.id), harness.JSON(api.StartRequest{Input: s.scope, Scope: s.scope}), &mission)
			if s.refused = r.code == api.CodeBudgetExceeded; r.status == http.StatusAccepted && c.awaitEnding(ctx, mission).Status == api.Completed {
				s.completed++
			}
		}
		c.note(func(h *history) { h.office.spendings = append(h.office.spendings, s) })
	}
}

var markPattern = regexp.MustCompile(`filed-\d+\.`)

// auditFilings gives the erasures time to finish.
func (c *client) auditFilings(ctx context.Context, log *store.Log) {
	o := c.history.office
	for _, f := range o.filings {
		f.lastRead, _ = c.settle(ctx, request{}, http.MethodGet, harness.Path(f.ending), "", &api.Mission{})
	}
	o.counted = int(c.usage(ctx, "agent").Total.Missions)
	for pending := true; pending; pending = slices.ContainsFunc(o.filings, (*filing).lingers) && pace.Pause(ctx, 2*time.Second) {
		inLog, inBlobs := map[string]bool{}, map[string]bool{}
		for _, e := range c.storedLog(c.t.Context(), log, events.Agent{Org: c.agent.org, ID: c.agent.id}) {
			inLog[markPattern.FindString(e.input+e.result)] = true
		}
		last, _ := log.Chunks.Last(c.t.Context(), ">") // Then the kept files are missed, and the check says so.
		for chunk := range log.Chunks.Range(c.t.Context(), ">", 0, last.Position) {
			inBlobs[string(markPattern.Find(chunk.Data))] = true
		}
		for _, f := range o.filings {
			f.inLog, f.inBlobs = inLog[f.mark], inBlobs[f.mark]
		}
	}
}

func (f *filing) lingers() bool { return f.erased && (f.inLog || (f.inBlobs && !f.inDoubt)) }

func (c *client) usage(ctx context.Context, by string) (report api.UsageReport) {
	c.settle(ctx, request{}, http.MethodGet, "/v1/usage?agent="+c.agent.id+"&by="+by, "", &report)
	return report
}

func (c *client) auditSpendings(ctx context.Context) {
	booked := map[string]float64{}
	for _, row := range c.usage(ctx, "scope").Rows {
		if row.Cost != nil {
			booked[row.Scope] = row.Cost.Float()
		}
	}
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	for _, s := range c.history.office.spendings {
		s.calls, s.booked = c.world.pricedCalls[s.scope], booked[s.scope]
	}
}
