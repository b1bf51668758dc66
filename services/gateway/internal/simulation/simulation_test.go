package simulation

import (
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first world's seed")
	wanted    = flag.Int("missions", 4000, "how many missions to simulate, at least")
	traced    = flag.Bool("events", false, "print each event that is stored, and the product's log")
)

func TestMain(m *testing.M) {
	if flag.Parse(); !*traced {
		slog.SetDefault(slog.New(slog.DiscardHandler))
	}
	os.Exit(m.Run())
}

// runWorld fails the test if the world breaks an invariant.
func runWorld(t *testing.T, seed uint64) (w *world) {
	// An index syncs its file as it opens and closes, which costs nothing in memory.
	folder, err := os.MkdirTemp("/dev/shm", "houston-simulation") //nolint:usetesting // See above.
	if err != nil {
		folder = t.TempDir()
	}
	defer os.RemoveAll(folder)
	var trace func(string, ...any)
	if *traced {
		trace = func(format string, args ...any) { fmt.Printf(format+"\n", args...) }
	}
	again := fmt.Sprintf("make simulate SEED=%d MISSIONS=1", seed)
	cryptotest.SetGlobalRandom(t, seed)
	synctest.Test(t, func(*testing.T) {
		defer func() {
			if w == nil {
				fmt.Println("To repeat this panic:", again)
			}
		}()
		w = simulate(seed, folder, trace)
	})
	if w.failure != "" {
		t.Fatalf("seed %d %s\nTo repeat it: %s", seed, w.failure, again)
	}
	return w
}

func TestSimulation(t *testing.T) {
	counts := map[string]int{}
	for seed := *firstSeed; counts["missions"] < *wanted; seed++ {
		w := runWorld(t, seed)
		for name, count := range w.counts {
			counts[name] += count
		}
		if counts["worlds"]++; *wanted == 1 {
			t.Logf("the history's hash is %x", w.history.Sum(nil))
		} else if counts["worlds"]%20 == 0 {
			t.Log(counts["missions"], "missions, up to the seed", seed)
		}
	}
	var summary strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&summary, "\n%10d %s", counts[name], name)
	}
	t.Log("from the seed ", *firstSeed, summary.String())
}

func TestASeedGivesOneHistory(t *testing.T) {
	first, again := runWorld(t, *firstSeed+1), runWorld(t, *firstSeed+1)
	if a, b := first.history.Sum(nil), again.history.Sum(nil); !slices.Equal(a, b) || !maps.Equal(first.counts, again.counts) {
		t.Errorf("the hashes are %x and %x, with the counts\n%v and\n%v", a, b, first.counts, again.counts)
	}
}
