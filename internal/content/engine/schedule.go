package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// slowAfter is how long a request may run before it has to make way for others.
const slowAfter = time.Second

type ownerKey struct{}

type owner struct{ namespace, addon string }

// WithOwner says whose requests these are, so that a Sandbox lets slow ones delay only their own add-on.
func WithOwner(ctx context.Context, namespace, addon string) context.Context {
	return context.WithValue(ctx, ownerKey{}, owner{namespace, addon})
}

// line is a queue that lets size requests through at a time, in the order in which they came.
type line struct {
	name  string
	owner owner
	size  int
}

// scheduler decides when each request runs.
type scheduler struct {
	limits Limits

	mu    sync.Mutex
	lines map[line]*places
}

type places struct {
	*semaphore.Weighted
	users int
}

// run calls work in its turn. work must call slow once it has run for slowAfter, and must be safe to repeat.
//
// An add-on runs one request at a time, and namespaces take turns. Slow requests that have an owner may use all
// processes but one, which stays free for quick ones. Those of one namespace may use all but two.
func (s *scheduler) run(ctx context.Context, work func(ctx context.Context, slow func()) error) error {
	quickLines, slowLines := []line{{name: "quick", size: s.limits.Usual}}, []line(nil)
	if who, ok := ctx.Value(ownerKey{}).(owner); ok {
		leave, ok := s.enter(ctx, true, line{"add-on", who, 1})
		if !ok {
			return context.Cause(ctx)
		}
		defer leave()
		tenant := owner{namespace: who.namespace}
		quickLines = []line{{"namespace's quick", tenant, 1}, quickLines[0]}
		slowLines = []line{{"namespace's slow", tenant, s.limits.Workers - 2}, {name: "slow", size: s.limits.Workers - 1}}
	}
	process := line{name: "process", size: s.limits.Workers}
	inTurn := func(ctx context.Context, slow func(), lines ...line) error {
		leave, ok := s.enter(ctx, true, lines...)
		if !ok {
			return context.Cause(ctx)
		}
		defer leave()
		return work(ctx, slow)
	}

	leaveQuick, ok := s.enter(ctx, true, quickLines...)
	if !ok {
		return context.Cause(ctx)
	}
	attempt, interrupt := context.WithCancel(ctx)
	defer interrupt()
	slow, done := make(chan struct{}), make(chan error, 1)
	go func() { done <- inTurn(attempt, sync.OnceFunc(func() { close(slow) }), process) }()
	select {
	case err := <-done:
		leaveQuick()
		return err
	case <-slow:
		leaveQuick()
	}
	if leave, ok := s.enter(ctx, false, slowLines...); ok {
		defer leave()
		return <-done
	}
	// A render cannot be paused, so one that has no room to go on starts again later.
	interrupt()
	if err := <-done; !errors.Is(err, context.Canceled) {
		return err
	}
	return inTurn(ctx, func() {}, append(slowLines, process)...)
}

// enter takes a place in each of the lines, or in none.
func (s *scheduler) enter(ctx context.Context, wait bool, lines ...line) (leave func(), ok bool) {
	if len(lines) == 0 {
		return func() {}, true
	}
	first := s.use(lines[0], +1)
	if first.TryAcquire(1) || wait && first.Acquire(ctx, 1) == nil {
		if leaveRest, ok := s.enter(ctx, wait, lines[1:]...); ok {
			return func() { leaveRest(); first.Release(1); s.use(lines[0], -1) }, true
		}
		first.Release(1)
	}
	s.use(lines[0], -1)
	return nil, false
}

// use counts a line's users, so that the lines of deleted add-ons do not pile up.
func (s *scheduler) use(l line, change int) *places {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.lines[l]
	if p == nil {
		p = &places{Weighted: semaphore.NewWeighted(int64(max(l.size, 1)))}
		s.lines[l] = p
	}
	if p.users += change; p.users == 0 {
		delete(s.lines, l)
	}
	return p
}
