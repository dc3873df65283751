package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

var errClosed = errors.New("the sandbox is closed")

// Sandbox is an Engine that works in child processes, which are started when needed and then reused.
// One that passes a limit is killed and replaced. The program must call ServeIfChild.
type Sandbox struct {
	Engine
	limits Limits
	turns  scheduler
	open   context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	idle    []*worker
	running sync.WaitGroup
}

// NewSandbox returns a Sandbox that has started nothing yet.
func NewSandbox(limits Limits) *Sandbox {
	limits = limits.withDefaults()
	open, cancel := context.WithCancel(context.Background())
	s := &Sandbox{limits: limits, turns: scheduler{limits: limits, lines: map[line]*places{}}, open: open, cancel: cancel}
	s.Engine = caller(s.do)
	return s
}

// Close ends the requests that are running and waits until every child process is gone.
func (s *Sandbox) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.running.Wait()
	for w := s.takeIdle(); w != nil; w = s.takeIdle() {
		w.stop()
	}
}

// do runs a request in a child process. subject opens the errors that the child could not word itself, such as a timeout.
func (s *Sandbox) do(ctx context.Context, subject string, next request) (response, error) {
	if err := s.enter(ctx); err != nil {
		return response{}, named(subject, err)
	}
	defer s.running.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.open, func() { cancel(errClosed) })()
	var answer response
	err := s.turns.run(ctx, func(ctx context.Context, slow func()) (err error) {
		answer, err = s.dispatch(ctx, next, slow)
		return err
	})
	if err != nil {
		return response{}, named(subject, err)
	}
	return answer, answer.err()
}

func (s *Sandbox) enter(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return errClosed
	}
	s.running.Add(1)
	return nil
}

func (s *Sandbox) dispatch(ctx context.Context, next request, slow func()) (response, error) {
	if used := s.takeIdle(); used != nil {
		// A used worker may die of what earlier requests left in it, so only a new one's death counts against this request.
		if answer, err := s.runOn(ctx, used, next, slow); !errors.As(err, new(crash)) {
			return answer, err
		}
	}
	fresh, err := startWorker(ctx, s.limits)
	if err != nil {
		return response{}, fmt.Errorf("start the rendering process: %w", err)
	}
	return s.runOn(ctx, fresh, next, slow)
}

func (s *Sandbox) runOn(ctx context.Context, w *worker, next request, slow func()) (response, error) {
	defer time.AfterFunc(slowAfter, slow).Stop()
	answer, err := w.do(ctx, next)
	if err == nil && !s.keepIdle(w) {
		w.stop()
	}
	return answer, err
}

// keepIdle keeps a worker for later, unless the usual number are waiting already.
func (s *Sandbox) keepIdle(w *worker) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := len(s.idle) < s.limits.Usual
	if wanted {
		s.idle = append(s.idle, w)
	}
	return wanted
}

// takeIdle returns the worker that was used last, whose caches are the warmest, or nil.
func (s *Sandbox) takeIdle() *worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return nil
	}
	last := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return last
}
