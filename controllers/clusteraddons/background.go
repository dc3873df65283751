package clusteraddons

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// background runs templates, downloads and renders apart from the passes, so that a slow one holds up no other add-on.
type background[T any] struct {
	// patience is how long passes wait for the jobs of one group, in all.
	patience time.Duration
	// finished is called for each cluster that has stopped waiting for a job.
	finished func(types.NamespacedName)

	mu      sync.Mutex
	running map[string]*job[T]
}

type job[T any] struct {
	of    *background[T]
	group string
	// deadline is when passes stop waiting. Jobs of one group are slow for one cause, so they share it.
	deadline time.Time
	done     chan struct{}
	waiters  sets.Set[types.NamespacedName]
	result   T
}

func newBackground[T any](patience time.Duration, finished func(types.NamespacedName)) *background[T] {
	return &background[T]{patience: patience, finished: finished, running: map[string]*job[T]{}}
}

// start returns the job of that key, and begins it unless it is running.
func (b *background[T]) start(key, group string, work func() T) *job[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	if j := b.running[key]; j != nil {
		return j
	}
	j := &job[T]{of: b, group: group, deadline: time.Now().Add(b.patience), done: make(chan struct{}), waiters: sets.New[types.NamespacedName]()}
	for _, other := range b.running {
		if other.group == group && other.deadline.Before(j.deadline) {
			j.deadline = other.deadline
		}
	}
	b.running[key] = j
	go func() {
		j.result = work()
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.running, key)
		close(j.done)
		for cluster := range j.waiters {
			b.finished(cluster)
		}
	}()
	return j
}

// await returns the result if it comes in time. A result from a cache always does.
func (j *job[T]) await(cluster types.NamespacedName) (result T, done bool) {
	select {
	case <-j.done:
	case <-time.After(max(time.Until(j.deadline), 50*time.Millisecond)):
	}
	j.of.mu.Lock()
	defer j.of.mu.Unlock()
	select {
	case <-j.done:
		return j.result, true
	default:
		j.waiters.Insert(cluster)
		return result, false
	}
}
