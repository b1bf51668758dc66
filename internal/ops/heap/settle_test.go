package heap

import (
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"
)

func forcedCollections() uint32 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.NumForcedGC
}

func TestPoolsAreEmptiedAfterABusySpellAndAtNoOtherTime(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	synctest.Test(t, func(t *testing.T) {
		go settle(t.Context())
		collectsInALull := func() bool {
			before := forcedCollections()
			time.Sleep(lull)
			synctest.Wait()
			return forcedCollections() > before
		}
		if collectsInALull() {
			t.Error("it collected in a process that was never busy")
		}
		var pool sync.Pool
		var block weak.Pointer[[busyBytes]byte]
		for range 2 {
			used := new([busyBytes]byte)
			block = weak.Make(used)
			if pool.Put(used); collectsInALull() {
				t.Error("it collected in a busy process")
			}
		}
		for range releases {
			collectsInALull()
		}
		if block.Value() != nil {
			t.Error("the pooled block is still held")
		}
		if collectsInALull() {
			t.Error("it goes on collecting")
		}
		runtime.KeepAlive(&pool)
	})
}
