package clusteraddons

import (
	"context"
	"sync"

	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// startRenders begins the renders, and returns what waits for them and puts them into the Snapshot.
// The cluster is asked outside the jobs, so that clusters which answer alike share one.
func (p *pass) startRenders(ctx context.Context, s *deliver.Snapshot, needs []deliver.Render) (finish func()) {
	if p.inquiry == nil {
		p.inquiry = &render.Inquiry{}
		if s.Reachable = p.workload != nil; s.Reachable {
			p.inquiry.Live = p.workload
		}
		s.APIs = render.APIsIn(s.Record)
	}
	var group sync.WaitGroup
	answers := make([]deliver.Answer[[]render.Release], len(needs))
	for i, need := range needs {
		known := s.ForCharts(need.Revision)
		group.Go(func() {
			answers[i].Value, answers[i].Err = p.inquiry.Render(ctx, need.Revision, known, func(cluster render.Cluster) ([]render.Release, error) {
				return p.render(ctx, need, cluster)
			})
		})
	}
	return func() {
		group.Wait()
		for i, need := range needs {
			s.Renders = deliver.Answered(s.Renders, revision.TargetID(need.Target), answers[i].Value, answers[i].Err)
		}
	}
}

func (p *pass) render(ctx context.Context, need deliver.Render, cluster render.Cluster) ([]render.Release, error) {
	rev := need.Revision
	// Work that outlasts the pass is for the next one.
	lasting := engine.WithOwner(context.WithoutCancel(ctx), rev.Namespace, rev.Entry.Name)
	answer, done := p.renders.start(revision.TargetID(need.Target)+cluster.Key(), rev.Name, func() (answer deliver.Answer[[]render.Release]) {
		answer.Value, answer.Err = p.Renderer.On(cluster).Addon(lasting, rev, need.Target)
		return answer
	}).await(p.key)
	if !done {
		return nil, deliver.ErrPending
	}
	return answer.Value, answer.Err
}
