package simulation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// lease is how long a job that has lapsed waits to be delivered again.
const lease = 200 * time.Millisecond

// runner is a model of package turn. All that it writes goes through the product's [agentlog.Fold] and [events.Decide].
type runner struct {
	*process
	log  *store.Log
	held []*job
}

func (w *world) startRunner() *runner {
	r := &runner{process: w.newProcess(ids.New(ids.Short))}
	r.log = r.connect()
	return r
}

// job is a command in the runners' queue.
type job struct {
	agent      events.Agent
	command    events.Record
	deliveries int
	done       bool
	onWorker   bool
	// attempts are those that run now.
	attempts []*attempt
}

// deliver gives a job to runners until one has finished it, or its command is erased.
func (w *world) deliver(j *job, after time.Duration) {
	w.errand(func() {
		for ; w.outside.sleep(after) && !j.done && w.streams[agentsStream].get(j.command.Position, "", "").Position != 0; after = lease {
			if w.fault("repeated job") {
				w.deliver(j, lease)
			}
			j.deliveries++
			if r := pick(w, w.runners...); r.travel(r.life) == nil && r.handle(j) {
				j.done = true
			}
		}
	})
}

// attempt is one claim on a leg.
type attempt struct {
	*runner
	job     *job
	state   *agentlog.Fold
	lease   events.Lease
	session pools.Session
	steered []uint64
	door    door
	// unstored are to share the next message.
	unstored events.Together
}

// handle reports whether the leg has ended.
func (r *runner) handle(j *job) bool {
	a, start := &attempt{runner: r, job: j, state: r.log.Agent(j.agent).FromCommand(j.command)}, j.command.Position
	if j.deliveries > 1 {
		if a.state.CatchUp(r.life, a.recall) != nil {
			return false
		} else if a.state.Turn.Start != start {
			return true
		}
		answers := func(other *attempt) bool {
			return other.lease.Attempt == a.state.Turn.Attempt && !other.frozen() && !other.dead()
		}
		if slices.ContainsFunc(j.attempts, answers) && r.chance(0.7) { // A holder that lives may still not be heard.
			return false
		}
	}
	a.lease = events.Lease{Start: start, Attempt: a.state.Turn.Attempt + 1}
	a.unstored = events.Together{events.Claim{Start: start, Seq: a.state.Turn.Seq, RunnerID: r.name}}
	// Some runtimes let their first claim wait for their first write.
	if j.deliveries > 1 || j.onWorker || r.chance(0.6) {
		if err := a.flush(); err != nil || !a.state.Busy() {
			return err == nil || errors.Is(err, events.ErrEnded)
		}
	}
	j.attempts, r.held = append(j.attempts, a), append(r.held, j)
	defer func() {
		j.attempts = slices.DeleteFunc(j.attempts, func(other *attempt) bool { return other == a })
		r.held = slices.DeleteFunc(r.held, func(other *job) bool { return other == j })
	}()
	run := a.improvise
	if j.onWorker {
		run = a.standIn
	}
	last, err := run()
	if err == nil {
		err = a.commit(last)
	}
	_, released := last.(events.Release)
	return (err == nil && !released) || errors.Is(err, events.ErrEnded)
}

func (a *attempt) recall(record events.Record) {
	for _, event := range events.Parts(record.Event) {
		if event.GetMissionId() == a.job.command.Event.GetMissionId() {
			a.session.Apply(event)
			a.steered = append(a.steered, event.GetSteered().GetEntry())
		}
	}
}

// commit stores a command's event, after all that wait.
func (a *attempt) commit(command events.Command) error {
	_, ends := command.(events.End)
	if step, _ := command.(events.Progress); !ends && !events.MayShare(step.Step) {
		if err := a.flush(); err != nil {
			return err
		}
	}
	a.unstored = append(a.unstored, command)
	return a.flush()
}

func (a *attempt) flush() (err error) {
	if len(a.unstored) > 0 {
		_, err = a.state.Commit(a.life, a.unstored)
	}
	a.unstored = nil
	return err
}

// record lets some steps wait for the next.
func (a *attempt) record(step *eventsv1.Event) error {
	a.session.Apply(step)
	command := events.Progress{Lease: a.lease, Step: step}
	if !events.MayShare(step) || a.chance(0.5) {
		return a.commit(command)
	}
	a.unstored = append(a.unstored, command)
	return nil
}

// signature lets the judge know who wrote a step or a result.
func (a *attempt) signature() string { return fmt.Sprint(a.name, " ", a.lease.Attempt) }

// improvise is an agent that streams a little, reads its steers, and ends its leg in any way that there is.
func (a *attempt) improvise() (events.Command, error) {
	for a.chance(0.4) {
		a.sleep(30 * time.Millisecond)
		step := &eventsv1.Event{Body: &eventsv1.Event_Text{Text: a.signature()}}
		if entry := a.unreadSteer(); entry != 0 {
			step.Body, a.steered = &eventsv1.Event_Steered{Steered: &eventsv1.Steered{Entry: entry}}, append(a.steered, entry)
		}
		if err := a.record(step); err != nil {
			return nil, err
		}
	}
	end := events.End{Lease: a.lease, Status: eventsv1.Status_STATUS_SUSPENDED}
	// A time is not a whole millisecond, which is all that some of the index's keys hold.
	soon := timestamppb.New(a.now.Add(time.Duration(a.random.Int64N(int64(400 * time.Millisecond)))))
	switch lot := a.random.IntN(100); {
	case lot < 6:
		end.Wait = &eventsv1.Wait{Kind: api.WaitSleep, CallId: ids.New(ids.Short), Until: soon}
	case lot < 10:
		end.Wait = &eventsv1.Wait{Kind: api.WaitSignal, CallId: ids.New(ids.Short), Signal: "go", Until: pick(a.world, soon, nil)}
	case lot < 16 && a.state.Turn.Mission.GetParent().GetDepth() < 2:
		end.Wait = &eventsv1.Wait{Kind: api.WaitChildren}
		for range 1 + a.random.IntN(3) {
			child := &eventsv1.Child{CallId: ids.New(ids.Short), Agent: pick(a.world, a.agents...).ID, Id: ids.Ordered(a.now), Input: "child"}
			if a.chance(0.05) {
				child.Agent = ids.New(ids.Short) // There is none, so it is refused.
			}
			end.Wait.Children = append(end.Wait.Children, child)
		}
	case lot < 18:
		return events.Release{Lease: a.lease}, nil
	case lot < 21:
		end.Status, end.Error = eventsv1.Status_STATUS_FAILED, "it failed"
	case lot < 25:
		end.Pending, end.AnswerBy = []*eventsv1.Interaction{{Kind: api.InteractionApproval, Id: ids.New(ids.Short), Tool: "pay"}}, soon
		fallthrough
	default:
		end.Status, end.Result = eventsv1.Status_STATUS_COMPLETED, a.signature()
	}
	return end, nil
}

// unreadSteer stands for gateways' nudges. It is 0 if no entry waits for this turn.
func (a *attempt) unreadSteer() uint64 {
	first := a.job.command.Position
	if woken := a.job.command.Event.GetStarted().GetWoken(); woken != nil {
		first = woken.GetFirst()
	}
	for _, e := range a.judge.missions[a.job.command.Event.GetMissionId()].entries {
		if e.GetSteers() == first && !slices.Contains(a.steered, e.position) {
			return e.position
		}
	}
	return 0
}
