// Package memo remembers recent results, so that work which is the same for many clusters is done once.
package memo

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"
)

// ErrorLife is how long a failure stands before the work is tried again. An endless template then
// costs one timeout, and not one for each cluster.
const ErrorLife = 10 * time.Second

type result[T any] struct {
	value T
	err   error
	at    time.Time
	cost  int
}

// Cache drops the results that were used longest ago, and never the newest. It is safe for concurrent use.
type Cache[T any] struct {
	// Life is how long a value is good, and Now is the clock.
	Life time.Duration
	Now  func() time.Time

	cost    func(T, error) int
	running singleflight.Group
	mu      sync.Mutex
	free    int
	results *simplelru.LRU[string, result[T]]
}

// New returns a cache of that many results.
func New[T any](count int) *Cache[T] {
	c := &Cache[T]{Life: math.MaxInt64, Now: time.Now, free: count, cost: func(T, error) int { return 1 }}
	c.results, _ = simplelru.NewLRU(math.MaxInt, func(_ string, old result[T]) { c.free += old.cost }) // fails only for a size below one
	return c
}

// Sized returns a cache of about that many bytes.
func Sized[T any](bytes int, size func(T) int) *Cache[T] {
	const overhead = 1 << 10 // so that small values cannot pile up without bound
	c := New[T](bytes)
	c.cost = func(value T, err error) int {
		if err != nil {
			return overhead
		}
		return overhead + size(value)
	}
	return c
}

// Get returns the result for the key, computing it once however many callers ask at the same time.
func (c *Cache[T]) Get(key string, compute func() (T, error)) (T, error) {
	if known, ok := c.lookUp(key); ok {
		return known.value, known.err
	}
	shared, err, _ := c.running.Do(key, func() (any, error) {
		if known, ok := c.lookUp(key); ok { // another caller has just finished
			return known.value, known.err
		}
		value, err := compute()
		if !Interrupted(err) {
			c.add(key, result[T]{value, err, c.Now(), c.cost(value, err)})
		}
		return value, err
	})
	value, _ := shared.(T)
	return value, err
}

func (c *Cache[T]) lookUp(key string) (result[T], bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, ok := c.results.Get(key)
	age := c.Now().Sub(known.at)
	return known, ok && age < c.Life && (known.err == nil || age < ErrorLife)
}

func (c *Cache[T]) add(key string, r result[T]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.results.Remove(key)
	c.results.Add(key, r)
	for c.free -= r.cost; c.free < 0 && c.results.Len() > 1; {
		c.results.RemoveOldest()
	}
}

// Interrupted reports whether the work was called off, which says nothing about its input.
func Interrupted(err error) bool { return errors.Is(err, context.Canceled) }

// Forget drops a result.
func (c *Cache[T]) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.results.Remove(key)
}
