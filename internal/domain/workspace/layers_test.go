package workspace_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// written commits files that hold their own names.
func written(t *testing.T, ws *workspace.Workspace, names ...string) *eventsv1.Blob {
	t.Helper()
	for _, name := range names {
		must(t, ws.Write(t.Context(), name, []byte(name)))
	}
	return commit(t, ws).GetWorkspace()
}

func removed(t *testing.T, ws *workspace.Workspace, name string) *eventsv1.Blob {
	t.Helper()
	must(t, ws.Remove(t.Context(), name))
	return commit(t, ws).GetWorkspace()
}

func wantPaths(t *testing.T, ws *workspace.Workspace, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(contents(t, ws))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func replace(t *testing.T, ws *workspace.Workspace, files map[string]string) error {
	t.Helper()
	return ws.Replace(t.Context(), func(add workspace.AddFunc) error {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if err := add(name, int64(len(files[name])), 0, strings.NewReader(files[name])); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestATurnOpensTheLayersOfItsCommand(t *testing.T) {
	t.Parallel()
	store := newMemory()
	own := written(t, workspace.Amend(store, workspace.Amendment{}), "edited", "deleted", "kept")
	command := &eventsv1.Started{OwnFiles: own, Mission: &eventsv1.Mission{}}
	ws := workspace.Resume(store, command, nil)
	must(t, errors.Join(ws.Write(t.Context(), "edited", nil), ws.Write(t.Context(), "new", nil), ws.Remove(t.Context(), "deleted")))
	changes := commit(t, ws)
	if fmt.Sprint(changes.GetCreated(), changes.GetModified()) != "[new] [edited]" {
		t.Errorf("got %v", changes)
	}
	recorded := []*eventsv1.Event{{Body: &eventsv1.Event_FileChanges{FileChanges: changes}}}
	wantPaths(t, workspace.Resume(store, command, recorded), "edited", "kept", "new")
	wantPaths(t, workspace.Begun(store, command), "deleted", "edited", "kept")
	wantPaths(t, workspace.At(store, changes.GetWorkspace()), "edited", "new")

	command.Workspace = changes.GetWorkspace()
	command.OwnFiles = written(t, workspace.Amend(store, workspace.Amendment{Own: own, Running: true}), "deleted")
	wantPaths(t, workspace.Begun(store, command), "edited", "kept", "new")
	command.Mission.ScopeKey = events.SharedScope
	wantPaths(t, workspace.Begun(store, command), "deleted", "edited", "kept", "new")
}

func TestAnIdenticalUploadStoresOnlyWhatItMust(t *testing.T) {
	t.Parallel()
	store := newMemory()
	own := written(t, workspace.Amend(store, workspace.Amendment{}), "a")
	if again := written(t, workspace.Amend(store, workspace.Amendment{Own: own}), "a"); again != nil {
		t.Errorf("with no turn to win over, it stored %v", again)
	}
	before := len(store.chunks)
	if again := written(t, workspace.Amend(store, workspace.Amendment{Own: own, Running: true}), "a"); again == nil || len(store.chunks) != before+1 {
		t.Errorf("beside a turn, it stored %d chunks and gave %v", len(store.chunks)-before, again)
	}
}

func TestADeleteIsRememberedOnlyWhileItMayHideSomething(t *testing.T) {
	t.Parallel()
	store := newMemory()
	remembers := func(own *eventsv1.Blob) bool {
		data, err := store.GetBlob(t.Context(), own)
		must(t, err)
		return strings.Contains(string(data), "secret")
	}
	own := written(t, workspace.Amend(store, workspace.Amendment{}), "secret")
	if remembers(removed(t, workspace.Amend(store, workspace.Amendment{Own: own}), "secret")) {
		t.Error("it was written with nothing to hide")
	}
	turn := workspace.Over(store, workspace.Layers{Own: own, Shared: true})
	own = removed(t, workspace.Amend(store, workspace.Amendment{Own: own, Running: true}), "secret")
	must(t, turn.Write(t.Context(), "secret", nil))
	shared := commit(t, turn).GetWorkspace()
	if own = written(t, workspace.Amend(store, workspace.Amendment{Own: own, Shared: shared}), "b"); !remembers(own) {
		t.Error("it was dropped while the shared scope had the path")
	}
	shared, _, err := workspace.Prune(t.Context(), store, workspace.Layers{Own: own, Scope: shared, Shared: true}, nil)
	must(t, err)
	if remembers(written(t, workspace.Amend(store, workspace.Amendment{Own: own, Shared: shared}), "c")) {
		t.Error("it outlived what it hid")
	}
}

func TestAViewOverTheLimitsWorksButCannotGrow(t *testing.T) {
	t.Parallel()
	largest := strings.Repeat("x", workspace.MaxFileSize)
	for limit, filled := range map[string]func(*workspace.Workspace){
		"files": func(ws *workspace.Workspace) { fill(t, ws, workspace.MaxFiles) },
		"MiB": func(ws *workspace.Workspace) {
			content := []byte(largest)
			for i := range workspace.MaxTotalSize / workspace.MaxFileSize {
				must(t, ws.Write(t.Context(), strconv.Itoa(i), content))
			}
		},
	} {
		store := newMemory()
		uploads := workspace.Amend(store, workspace.Amendment{})
		filled(uploads)
		ws := workspace.Over(store, workspace.Layers{Own: commit(t, uploads).GetWorkspace(), Scope: written(t, workspace.At(store, nil), "note")})
		listed, err := ws.List(t.Context())
		must(t, err)
		files := map[string]string{}
		for _, file := range listed {
			files[file.Path] = largest[:file.Size]
		}
		must(t, errors.Join(ws.Write(t.Context(), "note", []byte("edit")), replace(t, ws, files)))
		before := store.written
		if changes := commit(t, ws); !slices.Equal(changes.GetModified(), []string{"note"}) || store.written-before > 200 {
			t.Errorf("one change stored %d bytes and gave %v", store.written-before, changes)
		}
		files["one more"] = "x"
		for _, err := range []error{ws.Write(t.Context(), "one more", []byte("x")), replace(t, ws, files)} {
			if !errors.Is(err, workspace.ErrLimit) || !strings.Contains(err.Error(), limit) {
				t.Errorf("over the limit in %s, got %v", limit, err)
			}
		}
	}
}
