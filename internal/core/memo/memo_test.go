package memo

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestCallersShareOneComputation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, cache := NewWithT(t), New[int32](1)
		var runs atomic.Int32
		compute := func() (int32, error) { time.Sleep(time.Second); return runs.Add(1), nil }
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() { g.Expect(cache.Get("a", compute)).To(BeEquivalentTo(1)) })
		}
		callers.Wait()
		g.Expect(cache.Get("a", compute)).To(BeEquivalentTo(1))
		g.Expect(cache.Get("b", compute)).To(BeEquivalentTo(2))
		g.Expect(cache.Get("a", compute)).To(BeEquivalentTo(3), "the cache holds one result")
	})
}

func TestAFailureStandsForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, cache, broken := NewWithT(t), New[int](1), errors.New("broken")
		giving := func(err error) func() (int, error) { return func() (int, error) { return 0, err } }
		g.Expect(cache.Get("a", giving(context.Canceled))).Error().To(MatchError(context.Canceled))
		g.Expect(cache.Get("a", giving(broken))).Error().To(MatchError(broken))
		g.Expect(cache.Get("a", giving(nil))).Error().To(MatchError(broken))
		time.Sleep(ErrorLife)
		g.Expect(cache.Get("a", giving(nil))).To(BeZero())
	})
}

func TestASizedCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	cache, computed := Sized(25_000, func(string) int { return 10_000 }), ""
	for _, key := range []string{"a", "b", "a", "c", "a", "c", "b"} {
		_, _ = cache.Get(key, func() (string, error) {
			computed += key
			return key, nil
		})
	}
	if computed != "abcb" {
		t.Errorf("it computed %s, want abcb", computed)
	}
}
