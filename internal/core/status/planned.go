package status

import (
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

// OfPlan reports on a cluster that is known only from files.
func OfPlan(view cluster.View, p plan.Plan) Cluster {
	c := view.Cluster
	r := reading{Snapshot: &Snapshot{}, cluster: c, result: Cluster{
		Namespace: c.Namespace, Name: c.Name, State: Planned, Sets: p.Sets, Misses: p.Misses, Warnings: view.Mistakes(), Traits: traitsOf(c, view.Facts.KubernetesMinor),
	}}
	var limits []v1alpha1.UpgradeLimit
	for _, d := range p.Addons {
		addon := Addon{Name: d.Name, Set: d.Set, Version: d.Target.Version, State: Planned, Reason: string(d.Reason), Message: d.Message, Warnings: d.Warnings, ending: d.Next}
		switch {
		case d.Action == plan.Skip:
			addon.State = v1alpha1.StateSkipped
		case d.Action == plan.Error:
			addon.State = deliver.StateOf(d.Reason)
		case d.Controls.Paused || cluster.Paused(c):
			addon.Warnings = append(slices.Clone(d.Warnings), plan.PausedWarning)
		}
		if r.result.Addons = append(r.result.Addons, addon); d.Course.Limit != nil {
			limits = append(limits, *d.Course.Limit)
		}
	}
	r.result.Summary = summary(r.result.Addons)
	if len(p.Sets) == 0 {
		r.result.State, r.result.Blocker = Unselected, r.unselected()
		return r.result
	}
	if state, blocker := r.firstBlocker(); blocker != nil {
		blocker.Command = "" // there is no cluster to run it on
		r.result.State, r.result.Blocker = state, blocker
	}
	if r.result.Upgrade = v1alpha1.StateUnknown; p.Minor != "" {
		r.result.judge(limits, plan.NextMinor(p.Minor))
	}
	return r.result
}
