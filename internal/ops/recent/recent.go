// Package recent keeps in memory what was used lately, within a number of bytes.
package recent

import (
	"container/list"
	"sync"
	"time"
)

// Life counts from a value's last use. Nothing tells a cache of an erasure, so no value stays for long.
const Life = 10 * time.Minute

// Cache lets go of the values that were used least recently. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	room int

	mu   sync.Mutex
	used int
	keys map[K]*list.Element
	// order has the last used at its back.
	order list.List
}

type kept[K comparable, V any] struct {
	key    K
	value  V
	size   int
	expiry *time.Timer
}

// New makes a cache with room for so many bytes.
func New[K comparable, V any](room int) *Cache[K, V] {
	return &Cache[K, V]{room: room, keys: map[K]*list.Element{}}
}

// Get finds a value, which others may be using too.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.keys[key]
	if element == nil {
		return value, false
	}
	k := element.Value.(*kept[K, V])
	k.expiry.Reset(Life)
	c.order.MoveToBack(element)
	return k.value, true
}

// Take removes a value, and so makes it the caller's alone.
func (c *Cache[K, V]) Take(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remove(key)
}

// Put keeps a value of a size in bytes, unless that is more than all the room.
func (c *Cache[K, V]) Put(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remove(key); size > c.room {
		return
	}
	for c.used+size > c.room {
		c.remove(c.order.Front().Value.(*kept[K, V]).key)
	}
	added := &kept[K, V]{key: key, value: value, size: size}
	element := c.order.PushBack(added)
	c.keys[key], c.used = element, c.used+size
	added.expiry = time.AfterFunc(Life, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.keys[key] == element {
			c.remove(key)
		}
	})
}

func (c *Cache[K, V]) remove(key K) (value V, found bool) {
	element := c.keys[key]
	if element == nil {
		return value, false
	}
	k := c.order.Remove(element).(*kept[K, V])
	delete(c.keys, key)
	k.expiry.Stop()
	// A timer that was stopped may go on holding its function, and so all this.
	value, k.value, c.used = k.value, value, c.used-k.size
	return value, true
}
