package webhooker

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// crowd asks for slots and holds them until ctx ends, or until one is released.
type crowd struct {
	running, refused atomic.Int32
	release          chan struct{}
}

func gather(ctx context.Context, s *slots, size int, who func(i int) (org, url string)) *crowd {
	c := &crowd{release: make(chan struct{})}
	for i := range size {
		go func() {
			org, url := who(i)
			release, ok := s.acquire(ctx, org, url)
			if !ok {
				c.refused.Add(1)
				return
			}
			c.running.Add(1)
			select {
			case <-c.release:
			case <-ctx.Done():
			}
			c.running.Add(-1)
			release()
		}()
	}
	synctest.Wait()
	return c
}

func TestWhatHangsLeavesRoomForItsNeighbours(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		org, url         string // Formats, given the delivery's number.
		limit            int32
		nextOrg, nextURL string
	}{
		"one endpoint":        {"a%.0s", "https://h.example/bad?n=%s", 32, "a", "https://h.example/good"},
		"paths of one server": {"a%.0s", "https://h.example/%s", 64, "a", "https://h.example:8443/"},
		"a shared server":     {"a%.0s", "https://h.example/%s", 64, "b", "https://h.example/1"},
		"hosts of one org":    {"a%.0s", "https://h%s.example", 256, "b", "https://h1.example"},
		"orgs on one host":    {"%s", "https://h.example/%s", 256, "1", "https://other.example"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const size = 2500
				s := newSlots()
				ctx, stop := context.WithCancel(t.Context())
				hanging := gather(ctx, s, size, func(i int) (string, string) {
					return fmt.Sprintf(c.org, fmt.Sprint(i)), fmt.Sprintf(c.url, fmt.Sprint(i))
				})
				if running, refused := hanging.running.Load(), hanging.refused.Load(); running != c.limit || refused != size-c.limit*(1+waitersPerSlot) {
					t.Errorf("%d run and %d were sent back, at a limit of %d", running, refused, c.limit)
				}
				if gather(ctx, s, 1, func(int) (string, string) { return c.nextOrg, c.nextURL }).running.Load() != 1 {
					t.Error("the neighbour waits")
				}
				hanging.release <- struct{}{}
				synctest.Wait()
				if running := hanging.running.Load(); running != c.limit {
					t.Errorf("%d run after a slot was freed, want %d", running, c.limit)
				}
				stop()
				synctest.Wait()
				if len(s.pools) != 0 || len(s.waiting) != 0 {
					t.Errorf("%d pools and %d tickets are left", len(s.pools), len(s.waiting))
				}
			})
		})
	}
}

func TestWhenAllSlotsAreTakenTheNextGoesToWhoeverHasLeast(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newSlots()
		hanging := gather(t.Context(), s, 1000, func(i int) (string, string) { return fmt.Sprint(i % 4), fmt.Sprintf("https://h%d.example", i) })
		newcomer := gather(t.Context(), s, 1, func(int) (string, string) { return "new", "https://new.example" })
		if hanging.running.Load() != 512 || newcomer.running.Load() != 0 {
			t.Fatalf("%d and %d run, want 512 and 0", hanging.running.Load(), newcomer.running.Load())
		}
		hanging.release <- struct{}{}
		synctest.Wait()
		if newcomer.running.Load() != 1 {
			t.Error("the newcomer waits behind the backlog")
		}
	})
}
