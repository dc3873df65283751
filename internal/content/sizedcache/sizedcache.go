// Package sizedcache is a least-recently-used cache that is bounded by the size of its values.
package sizedcache

import (
	"container/list"
	"sync"
)

// overhead is charged for each entry, so that small values cannot pile up without bound.
const overhead = 1 << 10

// Cache is safe for concurrent use.
type Cache[V any] struct {
	mu      sync.Mutex
	free    int64
	order   list.List
	entries map[string]*list.Element
}

type entry[V any] struct {
	key   string
	value V
	size  int64
}

// New returns a cache that holds about capacity bytes. The newest entry is kept whatever its size.
func New[V any](capacity int64) *Cache[V] {
	return &Cache[V]{free: capacity, entries: map[string]*list.Element{}}
}

// Get returns the value of key and marks it as used.
func (c *Cache[V]) Get(key string) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.entries[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(element)
	return element.Value.(entry[V]).value, true
}

// Add stores a value of the given size and drops the least recently used ones to make room.
func (c *Cache[V]) Add(key string, value V, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.entries[key]; ok {
		c.remove(old)
	}
	c.entries[key] = c.order.PushFront(entry[V]{key, value, size + overhead})
	c.free -= size + overhead
	for c.free < 0 && c.order.Len() > 1 {
		c.remove(c.order.Back())
	}
}

func (c *Cache[V]) remove(element *list.Element) {
	old := c.order.Remove(element).(entry[V])
	delete(c.entries, old.key)
	c.free += old.size
}
