// Package sizedcache is a least-recently-used cache that is bounded by the size of its values.
package sizedcache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// overhead is charged for each entry, so that small values cannot pile up without bound.
const overhead = 1 << 10

// Cache is safe for concurrent use.
type Cache[V any] struct {
	mu      sync.Mutex
	free    int64
	entries *simplelru.LRU[string, entry[V]]
}

type entry[V any] struct {
	value V
	size  int64
}

// New returns a cache that holds about capacity bytes. The newest entry is kept whatever its size.
func New[V any](capacity int64) *Cache[V] {
	c := &Cache[V]{free: capacity}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, old entry[V]) { c.free += old.size }) // fails only for a size below one
	return c
}

// Get returns the value of key and marks it as used.
func (c *Cache[V]) Get(key string) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, ok := c.entries.Get(key)
	return found.value, ok
}

// Add stores a value of the given size and drops the least recently used ones to make room.
func (c *Cache[V]) Add(key string, value V, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry[V]{value, size + overhead})
	for c.free -= size + overhead; c.free < 0 && c.entries.Len() > 1; {
		c.entries.RemoveOldest()
	}
}
