package workspace_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func filled(t *testing.T, files int) (*memory, *eventsv1.Blob) {
	store := newMemory()
	ws := workspace.At(store, nil)
	fill(t, ws, files)
	return store, commit(t, ws).GetWorkspace()
}

// Allocations stand for the work in memory. Each change opens the workspace anew, as a request or a turn does.
// It is not parallel, since they are counted for the whole process.
func TestAChangeAmongTenTimesTheFilesCostsAtMostTwiceAsMuch(t *testing.T) {
	const changes = 258 // They make two new bases.
	write := func(ws *workspace.Workspace, n int) error {
		return ws.Write(t.Context(), fmt.Sprint("new/", n), []byte("x"))
	}
	remove := func(ws *workspace.Workspace, n int) error {
		return ws.Remove(t.Context(), fmt.Sprintf("reports/2026/report-%05d.md", n))
	}
	asPerson := func(store *memory, _, last *eventsv1.Blob) *workspace.Workspace {
		return workspace.Amend(store, workspace.Amendment{Own: last})
	}
	asTurn := func(store *memory, first, last *eventsv1.Blob) *workspace.Workspace {
		return workspace.Over(store, workspace.Layers{Own: first, Scope: last, Shared: true})
	}
	for name, c := range map[string]struct {
		open   func(store *memory, first, last *eventsv1.Blob) *workspace.Workspace
		change func(*workspace.Workspace, int) error
	}{"an upload": {asPerson, write}, "a delete": {asPerson, remove}, "a turn's write": {asTurn, write}, "a turn's delete": {asTurn, remove}} {
		var costs [2][3]int
		for i, files := range []int{700, 7000} {
			store, first := filled(t, files)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			written, last := store.written, first
			for n := range changes {
				ws := c.open(store, first, last)
				must(t, c.change(ws, n))
				last = commit(t, ws).GetWorkspace()
			}
			runtime.ReadMemStats(&after)
			costs[i] = [3]int{store.read / changes, (store.written - written) / changes, int(after.TotalAlloc-before.TotalAlloc) / changes}
		}
		t.Logf("%s: bytes read, stored and allocated: %v", name, costs)
		for i, what := range []string{"reads", "stores", "allocates"} {
			// A delete stores only a path, so the base that it takes now and then counts for more. It is held to what a write may store.
			if small, large := costs[0][i], costs[1][i]; large > 2*small && (what != "stores" || large > 16<<10) {
				t.Errorf("%s %s %d bytes among 700 files, and %d among 7,000", name, what, small, large)
			}
		}
	}
}

func TestAKeptBaseGivesWhatAReadOneDoesAndNothingOnceItsManifestIsErased(t *testing.T) {
	t.Parallel()
	store, manifest := filled(t, 201)
	list := func() []workspace.File {
		files, err := workspace.At(store, manifest).List(t.Context())
		must(t, err)
		return files
	}
	warm, warmReads := list(), store.reads
	_, err := workspace.Forget(t.Context(), store, manifest)
	must(t, err)
	if store.reads = 0; !slices.Equal(warm, list()) || len(warm) != 201 || warmReads != 1 || store.reads != 2 {
		t.Errorf("%d reads gave %d files, and %d reads others", warmReads, len(warm), store.reads)
	}
	delete(store.chunks, manifest.GetChunks()[0].GetPosition())
	if files, err := workspace.At(store, manifest).List(t.Context()); !errors.Is(err, blob.ErrLost) {
		t.Errorf("an erased manifest gave %d files and %v", len(files), err)
	}
}

func TestTheMarksOfDeletedFilesLeaveABaseToo(t *testing.T) {
	t.Parallel()
	store, manifest := filled(t, 200)
	ws := workspace.Amend(store, workspace.Amendment{Own: manifest, Running: true})
	for n := range 150 {
		must(t, ws.Remove(t.Context(), fmt.Sprintf("reports/2026/report-%05d.md", n)))
	}
	ws = workspace.Amend(store, workspace.Amendment{Own: commit(t, ws).GetWorkspace()})
	must(t, ws.Write(t.Context(), "new", nil))
	if entries, err := workspace.Forget(t.Context(), store, commit(t, ws).GetWorkspace()); entries != 51 {
		t.Errorf("the manifest has %d entries: %v", entries, err)
	}
}
