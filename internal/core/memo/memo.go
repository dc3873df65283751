// Package memo remembers recent results, so that work which is the same for many clusters is done once.
package memo

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

// ErrorLife is how long a failure stands before the work is tried again. An endless template then
// costs one timeout, and not one for each cluster.
const ErrorLife = 10 * time.Second

type result[T any] struct {
	value T
	err   error
	at    time.Time
}

// Cache holds a bounded number of results.
type Cache[T any] struct {
	results *lru.Cache[string, result[T]]
	running singleflight.Group
}

// New returns a cache of that many results.
func New[T any](size int) *Cache[T] {
	results, err := lru.New[string, result[T]](size)
	if err != nil {
		panic(err) // only for a size below one
	}
	return &Cache[T]{results: results}
}

// Get returns the result for the key, computing it once however many callers ask at the same time.
func (c *Cache[T]) Get(key string, compute func() (T, error)) (T, error) {
	if known, ok := c.results.Get(key); ok && (known.err == nil || time.Since(known.at) < ErrorLife) {
		return known.value, known.err
	}
	shared, err, _ := c.running.Do(key, func() (any, error) {
		value, err := compute()
		if !Interrupted(err) {
			c.results.Add(key, result[T]{value: value, err: err, at: time.Now()})
		}
		return value, err
	})
	value, _ := shared.(T)
	return value, err
}

// Interrupted reports whether the work was called off, which says nothing about its input.
func Interrupted(err error) bool { return errors.Is(err, context.Canceled) }

// Forget drops a result.
func (c *Cache[T]) Forget(key string) { c.results.Remove(key) }
