package model

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

// Servers refuse files in too many ways to tell by their words, and seldom say which. So a refused
// request is sent again without some. Only an answer shows that those were the cause, and only
// this conversation learns from it, so that one caller's bad image blinds no other's model.

// askDespiteFiles gets the model's next message, without the files for which the server refuses to give one.
func (l *loop) askDespiteFiles(ctx context.Context) (*eventsv1.Reply, error) {
	window := l.window()
	shown, err := l.show(ctx, nil)
	if err = cmp.Or(err, l.warn(shown.warnings...)); err != nil {
		return nil, err
	}
	reply, err := l.ask(ctx, shown)
	first, failed := errors.AsType[callError](err)
	if !failed || l.window() < window {
		return reply, err
	}
	for _, withheld := range l.suspects(shown.whole, first.failure) {
		if shown, err = l.show(ctx, withheld); err != nil {
			return nil, err
		}
		if reply, err = l.ask(ctx, shown); err == nil {
			// If the turn has been stopped, the reply is still to be charged for, and fails as this does.
			_ = l.warn(l.withCause(shown.warnings, first.failure)...)
			reply.FilesRefused = withheld
			return reply, nil
		} else if _, again := failedFor(err, first.failure.Cause, provider.Rejected); !again {
			break
		}
	}
	return nil, err
}

func (l *loop) ask(ctx context.Context, shown showing) (*eventsv1.Reply, error) {
	request := l.requestFor(shown)
	reply, err := l.call(ctx, request, l.transcript.expect(request), l.turn)
	if err == nil {
		reply.FilesShown = shown.form
	}
	return reply, err
}

// withCause adds the server's words to the warnings that it refused a file.
func (l *loop) withCause(warnings []string, failure *provider.Error) []string {
	for i, warning := range warnings {
		if strings.Contains(warning, whyRefused) {
			warnings[i] = strings.TrimSuffix(warning, ".") + l.connection.quote(failure.Detail) + "."
		}
	}
	return warnings
}

// suspects lists the sets of files to do without after a failure, each by their keys, the least loss first.
func (l *loop) suspects(whole []form, failure *provider.Error) (sets [][]uint64) {
	add := func(belongs func(form) bool) {
		var keys []uint64
		for _, f := range whole {
			if belongs(f) && !slices.Contains(keys, f.key()) {
				keys = append(keys, f.key())
			}
		}
		if len(keys) > 0 && !slices.ContainsFunc(sets, func(set []uint64) bool { return slices.Equal(set, keys) }) {
			sets = append(sets, keys)
		}
	}
	switch cause := failure.Cause; {
	case cause == provider.Transient, cause == provider.Stalled, cause == provider.Refusal:
		// These have other causes as a rule. But a file that has failed an earlier turn must not fail them all.
		add(func(f form) bool { return !f.seen && f.turn < l.transcript.album.turn })
	case cause == provider.Rejected, cause == provider.ContextTooLong && len(l.transcript.messages) == 0:
		for _, one := range slices.Backward(whole) {
			if failure.IsAboutOneFile() && !one.seen && len(sets) < api.MaxAttachments {
				add(func(f form) bool { return f.key() == one.key() })
			}
		}
		add(func(f form) bool { return !f.seen && !f.whole.IsImage() })
		add(func(f form) bool { return !f.seen && f.whole.IsImage() })
		add(func(f form) bool { return !f.seen })
		add(func(form) bool { return true })
	}
	return sets
}
