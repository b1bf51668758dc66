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

// omission is how much of a file a request goes without.
type omission int

const (
	omitNothing omission = iota
	// omitOwnForm leaves a PDF's text.
	omitOwnForm
	omitAll
)

// withholding is some files that a request goes without, by their keys.
type withholding struct {
	keys    []uint64
	textToo bool
}

func (w withholding) of(key uint64) omission {
	switch {
	case !slices.Contains(w.keys, key):
		return omitNothing
	case w.textToo:
		return omitAll
	}
	return omitOwnForm
}

// askDespiteFiles gets the model's next message, without the files for which the server refuses to give one.
func (l *loop) askDespiteFiles(ctx context.Context) (*eventsv1.Reply, error) {
	window := l.window()
	shown, err := l.show(ctx, withholding{})
	if err = cmp.Or(err, l.warn(shown.warnings...)); err != nil {
		return nil, err
	}
	reply, err := l.ask(ctx, shown)
	first, failed := errors.AsType[callError](err)
	if !failed || l.window() < window {
		return reply, err
	}
	for _, withheld := range l.suspects(shown.forms, first.failure) {
		if shown, err = l.show(ctx, withheld); err != nil {
			return nil, err
		}
		if reply, err = l.ask(ctx, shown); err == nil {
			// If the turn has been stopped, the reply is still to be charged for, and fails as this does.
			_ = l.warn(l.withCause(shown.warnings, first.failure)...)
			reply.FilesRefused, reply.TextsRefused = withheld.keys, withheld.textToo
			return reply, nil
		} else if _, again := failedFor(err, first.failure.Cause, provider.Rejected, provider.Refusal); !again {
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

// suspects lists the sets of files to do without after a failure, the least loss first.
func (l *loop) suspects(forms []form, failure *provider.Error) (sets []withholding) {
	add := func(textToo bool, belongs func(form) bool) {
		set := withholding{textToo: textToo}
		for _, f := range forms {
			if belongs(f) && (f.whole.Data != nil || (textToo && f.hasText)) && !slices.Contains(set.keys, f.key()) {
				set.keys = append(set.keys, f.key())
			}
		}
		if len(set.keys) > 0 && !slices.ContainsFunc(sets, func(tried withholding) bool { return tried.textToo == textToo && slices.Equal(tried.keys, set.keys) }) {
			sets = append(sets, set)
		}
	}
	// A file that has failed an earlier turn must not fail them all.
	failedBefore := func(f form) bool { return !f.seen && f.turn < l.transcript.album.turn }
	cause := failure.Cause
	switch {
	case cause == provider.Transient, cause == provider.Stalled, cause == provider.Refusal: // These have other causes as a rule.
		add(false, failedBefore)
	case cause == provider.Rejected, cause == provider.ContextTooLong && len(l.transcript.messages) == 0:
		for _, one := range slices.Backward(forms) {
			if failure.IsAboutOneFile() && !one.seen && len(sets) < api.MaxAttachments {
				add(false, func(f form) bool { return f.key() == one.key() })
			}
		}
		add(false, func(f form) bool { return !f.seen && !f.whole.IsImage() })
		add(false, func(f form) bool { return !f.seen && f.whole.IsImage() })
		add(false, func(f form) bool { return !f.seen })
		add(false, func(form) bool { return true })
	}
	// A filter judges what a file says, in whatever form.
	if (cause == provider.Refusal || cause == provider.Rejected) && slices.ContainsFunc(forms, func(f form) bool { return f.hasText && failedBefore(f) }) {
		add(true, failedBefore)
	}
	return sets
}
