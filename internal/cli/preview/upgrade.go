package preview

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

// Upgrade is one cluster as it would be on another Kubernetes minor.
type Upgrade struct {
	// Result has, for each add-on, its Course from the minor that the cluster runs.
	Result
	// From is that minor, or empty if it is not known.
	From string
}

// Upgrade takes a cluster's add-ons to a minor as the gate judges it, and then plans and renders them there.
func (p *Previewer) Upgrade(ctx context.Context, w *World, c *clusterv1.Cluster, minor string) Upgrade {
	s := w.snapshotOf(c)
	in := s.PlanInput(s.Record)
	in.Goal = minor
	now := p.Planner.For(ctx, *in)

	// A version that fits is kept, so a record of the versions alone has each add-on rendered where its course ends.
	var arrived v1alpha1.ClusterAddonsSpec
	for _, d := range now.Addons {
		if d.Course.To != "" {
			arrived.Addons = append(arrived.Addons, v1alpha1.Assignment{Name: d.Name, Set: d.Set, Target: v1alpha1.Target{Version: d.Course.To}})
		}
	}
	result := p.cluster(ctx, w, w.Snapshot(c, s.View.On(minor), arrived, v1alpha1.ClusterAddonsStatus{}))
	for i := range result.Plan.Addons {
		d := &result.Plan.Addons[i]
		if d.Course = (plan.Course{}); now.Addon(d.Name) != nil {
			d.Course = now.Addon(d.Name).Course
		}
		switch {
		case d.Course.Limit != nil:
			d.Fail(plan.Problemf(v1alpha1.ReasonNoCompatibleVersion, "%s", d.Course.Limit.Message))
			d.Target, d.Warnings = v1alpha1.Target{}, nil
		case d.Course.To == "":
		case d.Reason == v1alpha1.ReasonNoCompatibleVersion:
			d.Warnings = append(slices.Clone(d.Warnings), "what runs can follow, but not the change that is still to roll out: "+d.Message)
			d.Action, d.Problem, d.Target.Version = plan.Deliver, plan.Problem{}, d.Course.To
		case d.Action == plan.Deliver && d.Course.To != d.Target.Version:
			d.Warnings = append(slices.Clone(d.Warnings), "the upgrade does not take it to "+d.Target.Version+", which its entry asks for")
			d.Target.Version = d.Course.To
		}
	}
	return Upgrade{Result: result, From: now.Minor}
}

// World is the management cluster with the files applied, and with all that its clusters run.
func (l *Live) World() *World {
	l.Next.Records, l.Next.Stored = l.Now.Records, l.Now.Stored
	for _, set := range l.Next.Sets {
		for _, status := range set.Status.Addons {
			if resolved := set.Entries[status.Name]; status.LastGoodRevision != status.Revision {
				resolved.LastGood = l.Now.Stored(v1alpha1.Target{RevisionNamespace: set.Namespace, Revision: status.LastGoodRevision})
				set.Entries[status.Name] = resolved
			}
		}
	}
	return l.Next
}
