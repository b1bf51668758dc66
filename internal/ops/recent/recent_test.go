package recent_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/ops/recent"
)

func TestValuesGoWhenUnusedOrCrowdedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := recent.New[int, string](20)
		has := func(key int) bool {
			_, found := c.Get(key)
			return found
		}
		c.Put(1, "one", 10)
		c.Put(2, "two", 10)
		c.Put(2, "two again", 10)
		has(1)
		if c.Put(3, "three", 10); has(2) || !has(3) {
			t.Error("the one that was used least recently is not the one that went")
		}
		if c.Put(4, "too large", 21); has(4) || !has(1) {
			t.Error("a value that cannot fit was kept, or pushed others out")
		}
		time.Sleep(recent.Life * 2 / 3)
		has(1)
		if time.Sleep(recent.Life * 2 / 3); has(3) || !has(1) {
			t.Error("time does not count from the last use")
		}
		if value, _ := c.Take(1); value != "one" || has(1) {
			t.Errorf("taking gave %q, or left it there", value)
		}
	})
}
