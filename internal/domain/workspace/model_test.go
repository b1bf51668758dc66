package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// layer is the model of a manifest: contents by path. It has no revisions.
type layer map[string]string

const deleted = "(deleted)"

func clash(a, b string) bool { return strings.HasPrefix(a, b+"/") || strings.HasPrefix(b, a+"/") }

func (l layer) blocks(name string) bool {
	for other, content := range l {
		if content != deleted && clash(name, other) {
			return true
		}
	}
	return false
}

func (l layer) over(own layer) layer {
	view := layer{}
	for name, content := range own {
		if !l.blocks(name) {
			view[name] = content
		}
	}
	maps.Copy(view, l)
	maps.DeleteFunc(view, func(_, content string) bool { return content == deleted })
	return view
}

// subject notes which chunks were stored for one layer.
type subject struct {
	*memory

	stored map[uint64]bool
}

func (s subject) PutBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error) {
	blob, err := s.memory.PutBlob(ctx, data)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored[blob.GetChunks()[0].GetPosition()] = true
	return blob, err
}

type modelScope struct {
	blobs    subject
	shared   bool
	manifest *eventsv1.Blob
	want     layer
	turn     *modelTurn
}

type modelTurn struct {
	ws       *workspace.Workspace
	layers   workspace.Layers
	own      layer
	want     layer
	overrule map[string]bool // The paths that a person changed meanwhile.
}

type world struct {
	*testing.T

	random *rand.Rand
	blobs  subject
	own    *eventsv1.Blob
	want   layer
	// scopes begins with the shared one.
	scopes []*modelScope
}

func (w *world) pick(from ...string) string { return from[w.random.IntN(len(from))] }

// change writes or removes a random path, and checks the answer against the view.
func (w *world) change(ws *workspace.Workspace, view layer) (name, content string, done bool) {
	name, content = w.pick("a", "a/b", "a/b/c", "a/d", "e", "f", "g/h"), w.pick("", "1", "2", deleted, deleted)
	var got, want error
	if content == deleted {
		if _, exists := view[name]; !exists {
			want = workspace.ErrNotFound
		}
		got = ws.Remove(w.Context(), name)
	} else {
		if view.blocks(name) {
			want = workspace.ErrClash
		}
		got = ws.Write(w.Context(), name, []byte(content))
	}
	if !errors.Is(got, want) {
		w.Fatalf("setting %s to %q in %v gave %v, want %v", name, content, view, got, want)
	}
	return name, content, got == nil
}

func (w *world) amend(shown bool) {
	shared, view := w.scopes[0], w.want
	if shown {
		view = shared.want.over(w.want)
	}
	ws := workspace.Amend(w.blobs, workspace.Amendment{Own: w.own, Shared: shared.manifest, Shown: shown, Running: shared.turn != nil})
	w.expect(ws, view)
	name, content, done := w.change(ws, view)
	if changes := commit(w, ws); changes != nil {
		w.own = changes.GetWorkspace()
	}
	if !done {
		return
	}
	overrule := func(name string) {
		delete(w.want, name)
		delete(shared.want, name)
		if shared.turn != nil {
			shared.turn.overrule[name] = true
		}
	}
	overrule(name)
	if content != deleted {
		for other := range w.want {
			if clash(name, other) {
				overrule(other)
			}
		}
		w.want[name] = content
	}
}

func (w *world) layers(s *modelScope) workspace.Layers {
	return workspace.Layers{Own: w.own, Scope: s.manifest, Shared: s.shared}
}

// work is one step of a turn: a tool's change, or a program's.
func (w *world) work(s *modelScope) {
	turn := s.turn
	before := turn.want.over(turn.own)
	after := maps.Clone(before)
	if w.random.IntN(4) == 0 {
		name := w.pick("a", "a/b", "e")
		maps.DeleteFunc(after, func(other, _ string) bool { return clash(name, other) })
		after[name] = w.pick("1", "2")
		must(w, replace(w.T, turn.ws, after))
	} else if name, content, done := w.change(turn.ws, before); done && content == deleted {
		delete(after, name)
	} else if done {
		after[name] = content
	}
	for name := range before {
		if _, kept := after[name]; !kept {
			delete(turn.want, name)
			if _, under := turn.own[name]; under {
				turn.want[name] = deleted
			}
		}
	}
	for name, content := range after {
		if old, existed := before[name]; !existed || old != content {
			turn.want[name] = content
		}
	}
	if changes := commit(w, turn.ws); changes != nil {
		turn.layers.Scope = changes.GetWorkspace()
	}
	if w.random.IntN(3) == 0 { // Another runner takes over.
		turn.ws = workspace.Over(s.blobs, turn.layers)
	}
	w.expect(turn.ws, turn.want.over(turn.own))
}

func (w *world) prune(s *modelScope) {
	stale := w.pick("e", "a/b", "none")
	drop := func(file workspace.File) bool { return file.Path == stale }
	stored := s.blobs.written
	prunable, err := workspace.Prunable(w.Context(), s.blobs, w.layers(s), drop)
	must(w, err)
	manifest, changed, err := workspace.Prune(w.Context(), s.blobs, w.layers(s), drop)
	if err != nil || changed != prunable || changed != (s.blobs.written > stored) {
		w.Fatalf("prunable is %t, changed %t, and %d bytes were stored: %v", prunable, changed, s.blobs.written-stored, err)
	}
	if s.manifest = manifest; s.want[stale] != deleted {
		delete(s.want, stale)
	}
	w.expect(workspace.At(s.blobs, manifest), s.want.over(nil))
}

func (w *world) advance(s *modelScope) {
	switch roll := w.random.IntN(4); {
	case s.turn == nil && roll == 0:
		w.prune(s)
	case s.turn == nil:
		s.turn = &modelTurn{
			ws: workspace.Over(s.blobs, w.layers(s)), layers: w.layers(s), own: maps.Clone(w.want), want: maps.Clone(s.want), overrule: map[string]bool{},
		}
	case roll == 0:
		maps.DeleteFunc(s.turn.want, func(name, _ string) bool { return s.turn.overrule[name] })
		w.expectChanged(s, s.manifest, s.turn.layers.Scope)
		s.manifest, s.want, s.turn = s.turn.layers.Scope, s.turn.want, nil
	default:
		w.work(s)
	}
}

func (w *world) rebased(blobs subject, manifest *eventsv1.Blob) *eventsv1.Blob {
	manifest, err := workspace.Rebased(w.Context(), blobs, manifest)
	must(w, err)
	return manifest
}

// expectChanged checks that the chunks which are kept of a turn hold the files that it changed, and no others.
func (w *world) expectChanged(s *modelScope, before, after *eventsv1.Blob) {
	kept, err := workspace.ChangedChunks(w.Context(), s.blobs, before, after)
	must(w, err)
	swept := newMemory()
	for _, chunk := range kept {
		swept.chunks[chunk.GetPosition()] = s.blobs.chunks[chunk.GetPosition()]
	}
	for name, content := range contents(w.T, workspace.At(s.blobs, after)) {
		changed, err := workspace.Changed(w.Context(), workspace.At(swept, before), workspace.At(swept, after), name)
		must(w, err)
		if _, err := workspace.At(swept, after).Read(w.Context(), name); content != "" && changed != (err == nil) {
			w.Fatalf("%s: changed is %t, and reading it gave %v", name, changed, err)
		}
	}
}

func (w *world) expect(ws *workspace.Workspace, want layer) {
	w.Helper()
	if got := contents(w.T, ws); !maps.Equal(got, want) {
		w.Fatalf("got %v, want %v", got, want)
	}
}

func (w *world) expectWithin(blobs subject, manifest *eventsv1.Blob) {
	w.Helper()
	chunks, err := workspace.Chunks(w.Context(), blobs, manifest)
	must(w, err)
	for _, chunk := range chunks {
		if !blobs.stored[chunk.GetPosition()] {
			w.Fatalf("a manifest names the chunk %v of another layer", chunk)
		}
	}
}

func TestUploadsDeletesAndTurnsInterleaveAsInTheModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			store := newMemory()
			w := &world{T: t, random: rand.New(rand.NewPCG(seed, 3)), blobs: subject{store, map[uint64]bool{}}, want: layer{}}
			for i := range 3 {
				w.scopes = append(w.scopes, &modelScope{blobs: subject{store, map[uint64]bool{}}, shared: i == 0, want: layer{}})
			}
			shown := seed%2 == 0
			for range 400 {
				switch roll := w.random.IntN(100); {
				case roll == 0:
					shown = !shown
				case roll < 5:
					w.own = w.rebased(w.blobs, w.own)
				case roll < 12:
					s := w.scopes[roll%3]
					s.manifest = w.rebased(s.blobs, s.manifest)
				case roll < 35:
					w.amend(shown)
				case roll < 70:
					w.advance(w.scopes[0])
				default:
					w.advance(w.scopes[1+roll%2])
				}
				w.expect(workspace.At(store, w.own), w.want)
				w.expectWithin(w.blobs, w.own)
				for _, s := range w.scopes {
					w.expect(workspace.Over(store, w.layers(s)), s.want.over(w.want))
					w.expectWithin(s.blobs, s.manifest)
				}
			}
		})
	}
}
