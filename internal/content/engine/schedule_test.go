package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// crowd runs make-believe requests under the manager's limits.
type crowd struct {
	*scheduler
	sync.WaitGroup
	running atomic.Int32
}

func newCrowd() *crowd {
	return &crowd{scheduler: &scheduler{limits: Limits{Usual: 1}.withDefaults(), lines: map[line]*places{}}}
}

// request returns how long the answer took.
func (c *crowd) request(ctx context.Context, takes time.Duration) (time.Duration, error) {
	start := time.Now()
	err := c.run(ctx, func(ctx context.Context, slow func()) error {
		c.running.Add(1)
		defer c.running.Add(-1)
		defer time.AfterFunc(slowAfter, slow).Stop()
		select {
		case <-time.After(takes):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return time.Since(start), err
}

func TestSlowWorkDelaysOnlyItsOwnAddon(t *testing.T) {
	const brief = 10 * time.Millisecond
	for name, c := range map[string]struct {
		namespaces, addons int
		// from asks once the slow requests have had a head start, and gets its answer within that time.
		from                     string
		headStart, takes, within time.Duration
	}{
		"one slow add-on, same namespace":     {1, 1, "slow-0", 0, brief, slowAfter + brief},
		"many slow add-ons, other namespace":  {1, 20, "other", 0, brief, slowAfter + brief},
		"many slow add-ons, same namespace":   {1, 20, "slow-0", 20 * slowAfter, brief, 2*slowAfter + brief},
		"many slow namespaces":                {10, 2, "other", 20 * slowAfter, brief, 3*slowAfter + brief},
		"long render beside a slow add-on":    {1, 1, "slow-0", 0, 3 * time.Second, slowAfter + 3*time.Second},
		"long render beside a slow namespace": {1, 20, "other", 5 * slowAfter, 3 * time.Second, slowAfter + 3*time.Second},
		"long render beside two slow add-ons": {2, 1, "other", 5 * slowAfter, 3 * time.Second, slowAfter + 3*time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				crowd := newCrowd()
				for i := range c.namespaces * c.addons * 10 {
					ctx := WithOwner(t.Context(), fmt.Sprint("slow-", i%c.namespaces), fmt.Sprint(i/c.namespaces%c.addons))
					crowd.Go(func() {
						if _, err := crowd.request(ctx, DefaultTimeout); err != nil {
							t.Errorf("a slow request was dropped: %v", err)
						}
					})
				}
				time.Sleep(c.headStart)
				for range 30 {
					synctest.Wait()
					if took, err := crowd.request(WithOwner(t.Context(), c.from, "mine"), c.takes); err != nil || took > c.within {
						t.Errorf("took %s, %v; want at most %s", took, err, c.within)
					}
					time.Sleep(700 * time.Millisecond)
				}
				if crowd.Wait(); len(crowd.lines) > 0 {
					t.Errorf("lines are left: %v", crowd.lines)
				}
			})
		})
	}
}

func TestRequestsWithNoOwnerUseEveryProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		crowd := newCrowd()
		for range 10 {
			crowd.Go(func() { _, _ = crowd.request(t.Context(), DefaultTimeout) })
		}
		time.Sleep(10 * slowAfter)
		if got := crowd.running.Load(); got != DefaultWorkers {
			t.Errorf("%d run, want %d", got, DefaultWorkers)
		}
		crowd.Wait()
	})
}

func TestWaitingEndsWithTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		crowd := newCrowd()
		ctx, cancel := context.WithTimeout(t.Context(), 5*slowAfter)
		defer cancel()
		for i := range 40 {
			crowd.Go(func() {
				if took, err := crowd.request(WithOwner(ctx, fmt.Sprint(i%2), fmt.Sprint(i%10)), DefaultTimeout); !errors.Is(err, context.DeadlineExceeded) || took != 5*slowAfter {
					t.Errorf("took %s, %v", took, err)
				}
			})
		}
		if crowd.Wait(); len(crowd.lines) > 0 {
			t.Errorf("lines are left: %v", crowd.lines)
		}
	})
}

// With no time limit to free a process, the quick request is answered only if a slow one makes way.
func TestSandboxKeepsAProcessFromSlowAddons(t *testing.T) {
	sandbox := newTestSandbox(t, Limits{Workers: 2, Usual: 1, Timeout: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	for _, namespace := range []string{"a", "b"} {
		group.Go(func() {
			if _, err := sandbox.Text(WithOwner(ctx, namespace, "slow"), "t", endless, nil); !errors.Is(err, context.Canceled) || ctx.Err() == nil {
				t.Errorf("the endless template ended with %v", err)
			}
		})
	}
	awaitUsers(sandbox, line{name: "slow", size: 1}, 2)
	if got, err := sandbox.Text(WithOwner(ctx, "c", "quick"), "t", "done", nil); err != nil || got != "done" {
		t.Errorf("got %q, %v", got, err)
	}
	cancel()
	group.Wait()
}

// awaitUsers waits until that many requests are in a line.
func awaitUsers(sandbox *Sandbox, l line, want int) {
	for users := 0; users < want; time.Sleep(time.Millisecond) {
		sandbox.turns.mu.Lock()
		if p := sandbox.turns.lines[l]; p != nil {
			users = p.users
		}
		sandbox.turns.mu.Unlock()
	}
}
