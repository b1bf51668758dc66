package workspace_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/gen/workspacev1"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// memory is a store of one-chunk blobs that counts its use.
type memory struct {
	mu             sync.Mutex
	chunks         map[uint64][]byte
	reads, written int
	// read is in bytes, as written is.
	read int
}

func newMemory() *memory { return &memory{chunks: map[uint64][]byte{}} }

func (m *memory) PutBlob(_ context.Context, data []byte) (*eventsv1.Blob, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.written += len(data)
	position := uint64(m.written)
	m.chunks[position] = data
	hash := sha256.Sum256(data)
	return &eventsv1.Blob{Size: uint64(len(data)), Chunks: []*eventsv1.Chunk{{Position: position, Sha256: hash[:]}}}, nil
}

func (m *memory) GetBlob(_ context.Context, stored *eventsv1.Blob) ([]byte, error) {
	m.reads++
	data, kept := m.chunks[stored.GetChunks()[0].GetPosition()]
	if !kept {
		return nil, blob.ErrLost
	}
	m.read += len(data)
	return data, nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func commit(t testing.TB, ws *workspace.Workspace) *eventsv1.FileChanges {
	t.Helper()
	changes, err := ws.Commit(t.Context())
	must(t, err)
	return changes
}

func contents(t *testing.T, ws *workspace.Workspace) map[string]string {
	t.Helper()
	files, err := ws.List(t.Context())
	must(t, err)
	all := map[string]string{}
	for _, file := range files {
		data, err := ws.Read(t.Context(), file.Path)
		must(t, err)
		all[file.Path] = string(data)
	}
	return all
}

func fill(t testing.TB, ws *workspace.Workspace, count int) {
	t.Helper()
	for i := range count {
		must(t, ws.Write(t.Context(), fmt.Sprintf("reports/2026/report-%05d.md", i), []byte("x")))
	}
}

// After each commit, every chunk that Chunks does not list is dropped, as a collector would.
func TestRandomChangesSurviveReopeningAndCollection(t *testing.T) {
	t.Parallel()
	random, store, want := rand.New(rand.NewPCG(1, 2)), newMemory(), map[string]string{}
	ws := workspace.At(store, nil)
	for round := range 150 {
		for range 1 + random.IntN(20) {
			name := fmt.Sprintf("%d/%d", random.IntN(10), random.IntN(40))
			if _, exists := want[name]; exists && random.IntN(2) == 0 {
				must(t, ws.Remove(t.Context(), name))
				delete(want, name)
			} else {
				want[name] = strings.Repeat(strconv.Itoa(round), random.IntN(3))
				must(t, ws.Write(t.Context(), name, []byte(want[name])))
			}
		}
		manifest := commit(t, ws).GetWorkspace()
		if manifest == nil {
			continue
		}
		live, err := workspace.Chunks(t.Context(), store, manifest)
		must(t, err)
		kept := map[uint64][]byte{}
		for _, chunk := range live {
			kept[chunk.GetPosition()] = store.chunks[chunk.GetPosition()]
		}
		store.chunks = kept
		reopened := workspace.At(store, manifest)
		if got := contents(t, reopened); !maps.Equal(got, want) {
			t.Fatalf("round %d: got %v, want %v", round, got, want)
		}
		if random.IntN(3) == 0 {
			ws = reopened
		}
	}
}

func TestCommitNamesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	store := newMemory()
	ws := workspace.At(store, nil)
	must(t, errors.Join(ws.Write(t.Context(), "same", []byte("1")), ws.Write(t.Context(), "edited", []byte("1"))))
	ws = workspace.At(store, commit(t, ws).GetWorkspace())
	if changes := commit(t, ws); changes != nil || store.reads > 0 {
		t.Errorf("an unused workspace read %d blobs and gave %v", store.reads, changes)
	}
	must(t, errors.Join(ws.Write(t.Context(), "same", []byte("1")), ws.Write(t.Context(), "brief", nil), ws.Remove(t.Context(), "brief")))
	if changes := commit(t, ws); changes != nil {
		t.Errorf("no change gave %v", changes)
	}
	must(t, errors.Join(ws.Write(t.Context(), "./edited", []byte("2")), ws.Write(t.Context(), "a//new", nil)))
	if changes := commit(t, ws); fmt.Sprint(changes.GetCreated(), changes.GetModified()) != "[a/new] [edited]" {
		t.Errorf("got %v", changes)
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	t.Parallel()
	ws := workspace.At(newMemory(), nil)
	must(t, ws.Write(t.Context(), "folder/file", nil))
	commit(t, ws)
	for _, name := range []string{"", ".", "..", "../a", "a/../../b", "/a", `..\a`, "a/", "a\x00", "a\n", "\xff", strings.Repeat("a", 256), strings.Repeat("a/", 256) + "a"} {
		if err := ws.Write(t.Context(), name, nil); !errors.Is(err, workspace.ErrPath) {
			t.Errorf("%.40q gave %v", name, err)
		}
	}
	for _, name := range []string{"folder", "folder/file/below"} {
		if err := ws.Write(t.Context(), name, nil); !errors.Is(err, workspace.ErrClash) {
			t.Errorf("%q gave %v", name, err)
		}
	}
	err := ws.Replace(t.Context(), func(add workspace.AddFunc) error {
		return errors.Join(add("fine", 1, 0, strings.NewReader("x")), add("huge", 1<<40, 0, nil))
	})
	if changes := commit(t, ws); !errors.Is(err, workspace.ErrFileSize) || changes != nil {
		t.Errorf("got %v and %v", err, changes)
	}
}

func TestTotalSize(t *testing.T) {
	t.Parallel()
	ws, largest := workspace.At(newMemory(), nil), make([]byte, workspace.MaxFileSize)
	for i := range workspace.MaxTotalSize / workspace.MaxFileSize {
		must(t, ws.Write(t.Context(), strconv.Itoa(i), largest))
	}
	if err := ws.Write(t.Context(), "more", []byte("x")); !errors.Is(err, workspace.ErrLimit) {
		t.Errorf("got %v", err)
	}
	must(t, ws.Write(t.Context(), "0", []byte("smaller")))
	must(t, ws.Write(t.Context(), "more", []byte("x")))
}

func TestCountAndTheMissionsList(t *testing.T) {
	t.Parallel()
	store := newMemory()
	ws := workspace.At(store, nil)
	fill(t, ws, workspace.MaxFiles)
	if err := ws.Write(t.Context(), "more", nil); !errors.Is(err, workspace.ErrLimit) {
		t.Errorf("got %v", err)
	}
	first := commit(t, ws)
	if len(first.GetCreated()) != workspace.MaxListed {
		t.Fatalf("listed %d files", len(first.GetCreated()))
	}
	nextTurn := workspace.Resume(store, &eventsv1.Started{Workspace: first.GetWorkspace(), Mission: &eventsv1.Mission{Files: first}}, nil)
	nextAttempt := workspace.Resume(store, nil, []*eventsv1.Event{{Body: &eventsv1.Event_ToolEnded{ToolEnded: &eventsv1.ToolEnded{Changes: first}}}, {}})
	for _, ws := range []*workspace.Workspace{nextTurn, nextAttempt} {
		before, listed := store.written, first.GetCreated()[0]
		must(t, errors.Join(ws.Write(t.Context(), listed, nil), ws.Write(t.Context(), "reports/2026/report-09999.md", nil)))
		if changes := commit(t, ws); !slices.Equal(changes.GetModified(), []string{listed}) || store.written-before > 1000 {
			t.Errorf("two changes stored %d bytes and listed %v", store.written-before, changes.GetModified())
		}
	}
}

func TestUnusableManifests(t *testing.T) {
	t.Parallel()
	for want, manifest := range map[string]*workspacev1.Manifest{
		"upgrade": {Format: 3},
		"damaged": {Format: 1, Files: []*workspacev1.File{{Path: "/a"}}},
	} {
		store := newMemory()
		data, _ := proto.Marshal(manifest)
		blob, _ := store.PutBlob(t.Context(), data)
		if err := workspace.At(store, blob).Write(t.Context(), "a", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkChangeOneFileOfAFullWorkspace(b *testing.B) {
	store := newMemory()
	ws := workspace.At(store, nil)
	fill(b, ws, workspace.MaxFiles)
	commit(b, ws)
	whole, changes := store.written, 0
	for ; b.Loop(); changes++ {
		must(b, ws.Write(b.Context(), fmt.Sprintf("reports/2026/report-%05d.md", changes%workspace.MaxFiles), bytes.Repeat([]byte("y"), 1+changes/workspace.MaxFiles)))
		commit(b, ws)
	}
	b.ReportMetric(float64(store.written-whole)/float64(changes), "stored-B/op")
	b.ReportMetric(float64(whole), "whole-B")
}
