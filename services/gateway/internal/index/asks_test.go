package index

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events"
)

func TestAsksAreCountedAsTheirMissionsAreAfterAnyHistory(t *testing.T) {
	db := openScratch(t)
	rapid.Check(t, func(t *rapid.T) {
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		must(db.Update(func(tx *bbolt.Tx) error {
			_ = tx.DeleteBucket(partitionKey(0)) // The first run has none.
			_, err := createTables(tx, 0)
			return err
		}))
		x := &Index{alarmed: make(chan struct{})}
		x.file.Store(newFile(db))
		for batch := range slices.Chunk(history(t), rapid.IntRange(1, 20).Draw(t, "batch")) {
			must(x.apply(0, batch, skim))
			agent, _, _ := events.ParseSubject(batch[0].Subject)
			must(x.View(agent, func(s Snapshot) {
				want, count := map[asking][]Ask{}, AskCount{}
				for m := range s.Oldest(Filter{}) {
					if last := m.Last(); m.MayWait() && last.asking != asksNot {
						want[last.asking] = append(want[last.asking], Ask{m.ID, last.End})
						count.add(ask{last.asking, last.End}, 1)
					}
				}
				for _, asks := range want {
					slices.SortFunc(asks, func(a, b Ask) int { return cmp.Compare(a.Position, b.Position) })
				}
				reversed := slices.Collect(s.Asks(math.MaxUint64, true))
				slices.Reverse(reversed)
				if got := slices.Collect(s.Asks(0, false)); s.AskCount() != count || !slices.Equal(got, want[asksSurely]) || !slices.Equal(got, reversed) ||
					!slices.Equal(slices.Collect(s.DoubtfulAsks()), want[asksPerhaps]) {
					t.Errorf("got %v and %v, want %v and %v", s.AskCount(), got, count, want)
				}
			}))
		}
	})
}

// BenchmarkAsks is what an open inbox reads of an agent each second.
func BenchmarkAsks(b *testing.B) {
	db, err := openBolt(b.TempDir()+"/index.db", false)
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	x, agent := &Index{}, events.Agent{Org: ids.New(ids.Short), ID: ids.New(ids.Short)}
	x.file.Store(newFile(db))
	err = db.Update(func(tx *bbolt.Tx) error {
		tables, err := createTables(tx, 0)
		d := (&batch{tables: tables, drafts: map[events.Agent]*draft{}}).draft(agent)
		for d.row.Head = 1; d.row.Head <= 100_000; d.row.Head++ {
			d.moveAsk(ids.New(ids.Long), ask{}, ask{asksSurely, d.row.Head})
		}
		return cmp.Or(err, d.store())
	})
	for err == nil && b.Loop() {
		err = x.View(agent, func(s Snapshot) {
			left := min(s.AskCount().Sure, 21)
			for range s.Asks(50_000, false) {
				if left--; left == 0 {
					break
				}
			}
		})
	}
	if err != nil {
		b.Fatal(err)
	}
}
