// Package model is the runtime that does a turn's work by calling a language model and its tools.
//
// The loop keeps no state of its own: it stores an event and then folds it, just as it folds what
// earlier turns and earlier attempts stored. So a takeover is no special case.
package model

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/schema"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/provider"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// Runtime runs turns on the providers that [Connect] found.
type Runtime struct {
	connections  map[string]*connection
	toolbox      tool.Box
	firstBackoff time.Duration
}

var _ runtimes.Runtime = (*Runtime)(nil)

// Run implements [runtimes.Runtime].
func (r *Runtime) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	l, err := r.begin(ctx, turn)
	if err != nil {
		return runtimes.Outcome{}, err
	}
	defer l.kit.Close()
	return l.run(ctx)
}

// loop is one attempt at a leg of a turn.
type loop struct {
	turn       runtimes.Turn
	settings   *eventsv1.Settings
	connection *connection
	// tariff is nil if the model has no price.
	tariff *tariff
	kit    *tool.Kit
	// rules are the agent's latest, if they are known.
	rules *approvals.Rules
	// unequipped is why the kit has no tools, if that fails the turn.
	unequipped error
	// request lacks only its messages.
	request      provider.Request
	transcript   *transcript
	tally        tally
	firstBackoff time.Duration
	// output is the bytes that the model has written, in all steps and tries.
	output int
	// told is the window that the server says it has, or 0.
	told int
	// schema is what the answer must fit, or nil.
	schema *schema.Schema
	// contents are the files that have been read, by their keys.
	contents map[uint64]*content
}

func (r *Runtime) begin(ctx context.Context, turn runtimes.Turn) (*loop, error) {
	info := turn.Info()
	settings := info.Command.GetSettings()
	c := r.connections[cmp.Or(settings.GetProvider(), r.Default())]
	if c == nil {
		return nil, fmt.Errorf("provider %q is not connected on this runner: set its key's variable and restart", settings.GetProvider())
	}
	model := cmp.Or(settings.GetModel(), c.DefaultModel)
	if model == "" {
		return nil, fmt.Errorf("no model is named: give the agent one, or set defaultModel for provider %q", c.name)
	}
	history, err := sinceCompaction(ctx, turn)
	if err != nil {
		return nil, err
	}
	l := &loop{turn: turn, settings: settings, connection: c, tariff: c.tariffOf(model), firstBackoff: r.firstBackoff, contents: map[uint64]*content{}}
	_, failed := runtimes.Retried(history, info.Command)
	l.tally.takeAnswer(failed)
	for _, step := range turn.Recorded() {
		l.tally.apply(step)
	}
	// A turn that has its answer needs no tools, and must not fail for want of one.
	if l.tally.answer == nil {
		l.kit, l.unequipped = r.toolbox.Open(ctx, turn)
	}
	if l.kit == nil {
		l.kit = &tool.Kit{Workspace: workspace.Resume(turn, info.Command, turn.Recorded()), Close: func() {}}
	}
	l.request = provider.Request{
		Model:           cmp.Or(c.Aliases[model], model),
		Effort:          settings.GetEffort(),
		Instructions:    settings.GetInstructions(),
		MaxOutputTokens: c.MaxOutputTokens,
	}
	for _, t := range l.kit.Tools {
		l.request.Tools = append(l.request.Tools, provider.Tool{Name: t.Name, Description: t.Description, Schema: provider.PortableSchema(t.Schema)})
	}
	l.transcript = fold(origin{kind: c.Kind, provider: c.name, model: l.request.Model, prefix: fingerprint(l.request)}, history, info, turn.Recorded())
	return l, nil
}

func (l *loop) run(ctx context.Context) (runtimes.Outcome, error) {
	ctx, cancel := l.withTimeLimit(ctx)
	defer cancel()
	if recorded := l.turn.Recorded(); len(recorded) > 0 { // The last runner may have died just before this.
		if err := l.announce(recorded[len(recorded)-1].GetToolEnded().GetChanges()); err != nil {
			return runtimes.Outcome{}, err
		}
	}
	if l.unequipped != nil { // What the turn was woken for is kept for the next one.
		return runtimes.Outcome{}, cmp.Or(l.recordAwaited(ctx), l.unequipped)
	}
	if err := l.holdToSchema(); err != nil {
		return runtimes.Outcome{}, err
	}
	for l.tally.answer == nil {
		l.told = l.connection.window(ctx, l.request.Model)
		l.request.Dialect |= l.connection.dialect(l.request.Model)
		pending, wait, err := l.settle(ctx)
		switch {
		case err != nil:
		case wait != nil:
			return runtimes.Outcome{Wait: wait}, nil
		case len(pending) > 0:
			return l.await(pending)
		default:
			err = l.step(ctx)
		}
		if err != nil {
			return runtimes.Outcome{}, cmp.Or(context.Cause(ctx), err)
		}
	}
	return l.conclude()
}

// step gets the model's next message and stores it, unless it must make room for it first.
func (l *loop) step(ctx context.Context) error {
	if err := cmp.Or(l.checkMisfits(), l.checkLimits()); err != nil {
		return err
	}
	// After the limits, so that a turn which must fail leaves a message to become the next one.
	steered, err := l.turn.Steer(ctx)
	if err != nil {
		return err
	}
	for _, step := range steered {
		l.transcript.apply(step)
	}
	shown, err := l.show(ctx, withholding{})
	if err != nil {
		return err
	}
	if shown.overfull || l.transcript.nears(l.window(), l.requestFor(shown)) {
		return l.compact(ctx, shown)
	}
	if err := l.brief(ctx); err != nil {
		return err
	}
	window := l.window()
	reply, err := l.askDespiteFiles(ctx)
	switch _, overflowed := failedFor(err, provider.ContextTooLong); {
	case overflowed && len(l.transcript.messages) > 0:
		return l.compact(ctx, shown)
	case overflowed && l.window() < window && len(l.transcript.unsent.files) > 0:
		return nil // The next step shows less of them.
	case overflowed: // What was streamed may have come from a part of the prompt.
		return cmp.Or(l.turn.Sync(l.tally.text.String()), err)
	case err != nil:
		return err
	}
	for _, call := range reply.GetToolCalls() {
		call.LedgerId = ids.New(ids.Long)
	}
	reply.Misfit = l.misfit(reply)
	return l.recordReply(reply)
}

func (l *loop) requestFor(shown showing) provider.Request {
	request := l.request
	request.Messages, request.Correcting = shown.messages, l.transcript.unsent.correction != "" && l.transcript.unsent.steers == ""
	return request
}

// mayBegin is asked between steps, where a turn can stop or change runners with nothing in doubt.
func (l *loop) mayBegin(ctx context.Context) error {
	select {
	case <-l.turn.Draining():
		return runtimes.ErrHandOver
	default:
		return context.Cause(ctx)
	}
}

// charge stores what a call cost and showed that is no part of the transcript, as a reply with no blocks.
func (l *loop) charge(reply *eventsv1.Reply) error {
	if reply.GetUsage() == nil && reply.GetWindow() == 0 {
		return nil
	}
	return l.recordReply(&eventsv1.Reply{Usage: reply.GetUsage(), Duration: reply.GetDuration(), Window: reply.GetWindow()})
}

func (l *loop) recordReply(reply *eventsv1.Reply) error {
	from := l.transcript.origin
	reply.Kind, reply.Provider, reply.Model, reply.Prefix = from.kind, from.provider, from.model, from.prefix
	return l.recordWith(l.turn.RecordSoon, &eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: reply}}) // A tool's intent or the ending follows.
}

func (l *loop) record(step *eventsv1.Event) error { return l.recordWith(l.turn.Record, step) }

func (l *loop) recordWith(store func(*eventsv1.Event) error, step *eventsv1.Event) error {
	if err := store(step); err != nil {
		return err
	}
	l.transcript.apply(step)
	l.tally.apply(step)
	return nil
}
