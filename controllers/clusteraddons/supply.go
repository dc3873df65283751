package clusteraddons

import (
	"context"
	"sync"

	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

// planned is one add-on's plan, with the pass that asked for it.
type planned struct {
	plan.Decision
	by *pass
}

// supply does the slow work that a Decision asks for.
func (p *pass) supply(ctx context.Context, s *deliver.Snapshot, needs deliver.Needs) {
	// Work that outlasts the pass is for the next one.
	lasting := context.WithoutCancel(ctx)
	if in := needs.Plan; in != nil {
		in.Own = p.readOwn
		in.Await = func(set plan.Set, addon string, work func(context.Context) plan.Decision) (plan.Decision, bool) {
			entry := set.Key() + "/" + addon
			result, done := p.plans.start(entry+"/"+p.key.String(), entry, func() planned {
				return planned{p.keepCopies(lasting, work(engine.WithOwner(lasting, set.Namespace, addon))), p}
			}).await(p.key)
			if done && result.by != p {
				p.plans.finished(p.key) // it was made from an earlier pass's input
			}
			return result.Decision, result.by == p
		}
		s.Plan = new(p.Planner.For(ctx, *in))
	}
	if len(needs.Renders) > 0 {
		defer p.startRenders(ctx, s, needs.Renders)()
	}
	if p.workload != nil {
		p.read(ctx, &s.Workload, needs)
	}
}

// read asks the workload cluster everything at once.
func (p *pass) read(ctx context.Context, into *deliver.Workload, needs deliver.Needs) {
	var group sync.WaitGroup
	var mu sync.Mutex
	cluster := p.workload
	note := func(err error, answer func()) {
		mu.Lock()
		defer mu.Unlock()
		p.onWorkload(err)
		answer()
	}
	for _, refs := range needs.Objects {
		group.Go(func() {
			objects, err := cluster.GetAll(ctx, refs)
			note(err, func() {
				for i, ref := range refs {
					into.Objects = deliver.Answered(into.Objects, ref, objects[i], err)
				}
			})
		})
	}
	for _, release := range needs.Helm {
		group.Go(func() {
			refs, err := cluster.InRelease(ctx, release)
			note(err, func() { into.Helm = deliver.Answered(into.Helm, release, refs, err) })
		})
	}
	for _, namespace := range needs.Contents {
		group.Go(func() {
			objects, err := cluster.Contents(ctx, namespace)
			note(err, func() { into.Contents = deliver.Answered(into.Contents, namespace, objects, err) })
		})
	}
	for _, check := range needs.Health {
		group.Go(func() {
			verdict, err := healthReader{cluster, p.Sandbox}.Read(ctx, check)
			note(err, func() {
				into.Health[check.Addon] = deliver.Health{Target: check.Target, At: p.snapshot.Now, Verdict: verdict, Err: err}
			})
		})
	}
	group.Wait()
}
