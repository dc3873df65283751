package sizedcache

import "testing"

func TestDropsTheLeastRecentlyUsed(t *testing.T) {
	cache := New[int](2 * (100 + overhead))
	cache.Add("a", 0, 100)
	cache.Add("a", 1, 100)
	cache.Add("b", 2, 100)
	cache.Get("a")
	cache.Add("c", 3, 100)
	for key, want := range map[string]int{"a": 1, "b": 0, "c": 3} {
		if got, _ := cache.Get(key); got != want {
			t.Errorf("%s = %d, want %d", key, got, want)
		}
	}
}
