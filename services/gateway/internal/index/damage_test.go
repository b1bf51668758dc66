package index

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// scene is a log, and what a sound index of it holds and answers.
type scene struct {
	log      *store.Log
	agent    events.Agent
	missions []string
	file     []byte
	answers  string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newScene has enough missions that the tables have branch pages.
func newScene(t *testing.T) *scene {
	s := &scene{log: natstest.Start(t, 1).Log(), agent: events.Agent{Org: ids.New(ids.Short), ID: ids.New(ids.Short)}}
	inbox := logtest.InboxOf(t, s.log, s.agent)
	for range 40 {
		id := ids.New(ids.Long)
		started := &eventsv1.Started{Mission: &eventsv1.Mission{ConversationId: id}, Idempotency: &eventsv1.Idempotency{KeyHash: []byte(id)}}
		turn := inbox.Begin(events.Start{MissionID: id, Turn: 1, Started: started})
		turn.Must(events.End{Lease: turn.Lease, Status: eventsv1.Status_STATUS_COMPLETED})
		s.missions = append(s.missions, id)
	}
	path := filepath.Join(t.TempDir(), "index.db")
	x, stop := s.run(t, path)
	s.answers = s.ask(t, x)
	stop()
	var err error
	s.file, err = os.ReadFile(path)
	must(t, err)
	return s
}

func (s *scene) run(t *testing.T, path string) (x *Index, stop func()) {
	return s.runWith(t, path, worthCopying, func() {})
}

func (s *scene) runWith(t *testing.T, path string, lendFrom int64, applied func()) (x *Index, stop func()) {
	x, err := Open(path, s.log)
	must(t, err)
	x.lendFrom = lendFrom
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { x.Run(ctx, func(events.Agent, stream.Message) { applied() }) })
	return x, func() { cancel(); running.Wait(); must(t, x.Close()) }
}

// read asks for every row, and for the gap beside it.
func (s *scene) read(x *Index) (string, error) {
	var answers strings.Builder
	err := x.View(s.agent, func(x Snapshot) {
		fmt.Fprintln(&answers, x.State().Head, x.List(Filter{}, math.MaxUint64, 100), len(x.List(Filter{Status: api.Completed}, math.MaxUint64, 100)))
		for _, id := range s.missions {
			request, _ := x.Request([]byte(id))
			owner, _ := x.Owner(id)
			fmt.Fprintln(&answers, request, owner, x.Conversation(id).GetEnd(), x.Has(id+"0"))
		}
	})
	return answers.String(), err
}

// ask is a client that tries again when it is told to.
func (s *scene) ask(t *testing.T, x *Index) string {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		answers, err := "", x.Sync(t.Context(), s.agent)
		if err == nil {
			answers, err = s.read(x)
		}
		if !errors.Is(err, stream.ErrUnavailable) || time.Now().After(deadline) {
			must(t, err)
			return answers
		}
	}
}

// damages gives the file cut in half, and with each page spoiled in each way.
func (s *scene) damages() map[string][]byte {
	size, random := os.Getpagesize(), rand.NewChaCha8([32]byte{})
	damaged := map[string][]byte{"cut in half": s.file[:len(s.file)/2]}
	for page := range len(s.file) / size {
		for name, spoil := range map[string]func([]byte){
			"zeroed":              func(page []byte) { clear(page) },
			"garbled":             func(page []byte) { _, _ = random.Read(page) },
			"garbled in part":     func(page []byte) { _, _ = random.Read(page[600:700]) },
			"with one bit turned": func(page []byte) { page[100] ^= 1 },
		} {
			file := slices.Clone(s.file)
			spoil(file[page*size:][:size])
			damaged[fmt.Sprintf("page %d %s", page, name)] = file
		}
	}
	return damaged
}

func TestADamagedFileIsRebuiltAndGivesNoWrongAnswer(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for name, damaged := range s.damages() {
		// After a kill -9 there is no checksum of the file, so damage is met page by page.
		path := filepath.Join(t.TempDir(), "index.db")
		must(t, errors.Join(os.WriteFile(path, damaged, 0o600), writeMarker(path, openMarker())))
		x, stop := s.run(t, path)
		if s.ask(t, x) != s.answers {
			t.Errorf("%s: the answers differ", name)
		}
		stop()
	}
}

func TestAFileThatIsDamagedWhileItServesIsRebuilt(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	path := filepath.Join(t.TempDir(), "index.db")
	x, stop := s.run(t, path)
	defer stop()
	for _, pages := range []int64{2, 0} {
		s.ask(t, x)
		must(t, os.Truncate(path, pages*int64(os.Getpagesize())))
		if _, err := s.read(x); !errors.Is(err, errDamaged) || !errors.Is(err, stream.ErrUnavailable) {
			t.Fatalf("a read beyond %d pages gave %v", pages, err)
		}
		if s.ask(t, x) != s.answers {
			t.Errorf("cut to %d pages: the answers differ", pages)
		}
	}
}
