package budget

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/houston/houston/internal/store/stream"
)

const result = 15_000_000

// reader is a request that has asked for memory.
type reader struct {
	*Account
	hangUp context.CancelFunc
	held   chan error
}

func ask(t *testing.T, b *Budget, org string, bytes int64) reader {
	ctx, hangUp := context.WithCancel(t.Context())
	ctx, account := b.Open(ctx, org)
	r := reader{account, hangUp, make(chan error, 1)}
	go func() { r.held <- Hold(ctx, bytes) }()
	synctest.Wait()
	return r
}

func (r reader) isServed() bool {
	synctest.Wait()
	return len(r.held) == 1
}

func TestOneOrganizationsBacklogKeepsNobodyElseWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New()
		var backlog []reader
		for i := range 100 {
			if backlog = append(backlog, ask(t, b, "a", result)); backlog[i].isServed() != (i < 2) {
				t.Fatalf("reader %d: served is %v", i, backlog[i].isServed())
			}
		}
		other := ask(t, b, "b", result)
		if !other.isServed() || !ask(t, b, "a", Free).isServed() || !ask(t, b, "a", medium).isServed() {
			t.Error("another organization, or a smaller request, waits behind the backlog")
		}
		if !backlog[0].KeepsOthersWaiting() || other.KeepsOthersWaiting() {
			t.Error("the wrong readers would be cut off")
		}

		// With the lane full, a third organization waits for one of the backlog, and not for all.
		third := ask(t, b, "c", result)
		backlog[0].Close()
		backlog[1].Close()
		if !third.isServed() || !backlog[2].isServed() || backlog[3].isServed() {
			t.Error("organizations were not served in turn")
		}
		third.Close()
		for i, r := range backlog[2:] {
			if !r.isServed() {
				t.Fatalf("reader %d was never served", i+2)
			}
			r.Close()
		}
	})
}

func TestAWaiterThatLeavesMakesWayAndIsToldToRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New()
		first, vast, last := ask(t, b, "a", result), ask(t, b, "b", 1<<30), ask(t, b, "c", result)
		if vast.isServed() || last.isServed() {
			t.Fatal("a loan of the whole lane did not wait, or was overtaken")
		}
		if vast.hangUp(); !errors.Is(<-vast.held, stream.ErrUnavailable) || !last.isServed() {
			t.Error("it did not leave")
		}
		first.Close()
		last.Close()
		if !ask(t, b, "b", 1<<30).isServed() {
			t.Error("what is larger than the lane is never served")
		}
	})
}

func TestViewsAreRefusedAndNotQueued(t *testing.T) {
	b := New()
	first, account := b.Open(t.Context(), "a")
	second, _ := b.Open(t.Context(), "a")
	other, _ := b.Open(t.Context(), "b")
	if Keep(first, 1<<30) != nil || !errors.Is(Keep(second, 1<<20), errViews) || Keep(other, 1<<30) != nil {
		t.Error("each organization should keep one vast view, and no more")
	}
	if account.Close(); Keep(second, 1<<20) != nil {
		t.Error("a closed view kept its room")
	}
}

func TestALaneKeepsItsBoundsAndServesEveryone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLane(100, 60)
		var loans []*loan
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			if i := rapid.IntRange(-2*len(loans)-1, len(loans)-1).Draw(t, "ends"); i >= 0 {
				loans[i].end()
				loans = append(loans[:i], loans[i+1:]...)
			} else {
				loans = append(loans, l.ask(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "org"), rapid.Int64Range(1, 120).Draw(t, "bytes")))
			}
			var total int64
			byOrg := map[string]int64{}
			for _, n := range loans {
				if !n.isGranted() {
					continue
				}
				if total, byOrg[n.to.org] = total+n.bytes, byOrg[n.to.org]+n.bytes; total > l.total || byOrg[n.to.org] > max(l.share, n.bytes) {
					t.Fatalf("lent %d: %v", total, byOrg)
				}
			}
			if total == 0 && len(loans) > 0 {
				t.Fatal("loans wait at an empty lane")
			}
		}
		for _, n := range loans {
			n.end()
		}
		if l.lent != 0 || len(l.orgs)+len(l.turns) != 0 {
			t.Fatalf("left over: %+v", l)
		}
	})
}
