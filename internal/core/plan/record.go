package plan

import (
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Record applies a plan to a cluster's record. It returns the new record, and the changes that wait for a rollout.
// delivered says whether this management cluster has Fleet objects for an add-on.
func Record(recorded v1alpha1.ClusterAddonsSpec, p Plan, delivered func(addon string) bool) (v1alpha1.ClusterAddonsSpec, map[string]v1alpha1.QueuedChange) {
	next, queued := *recorded.DeepCopy(), map[string]v1alpha1.QueuedChange{}
	for _, d := range p.Addons {
		if next.Addon(d.Name) == nil && d.Now != nil {
			next.Addons = append(next.Addons, v1alpha1.Assignment{Name: d.Name})
		}
		if assignment := next.Addon(d.Name); assignment != nil && d.Action != Skip && follow(assignment, d) {
			queued[d.Name] = v1alpha1.QueuedChange{Target: d.Target.DeepCopy()}
		}
	}
	for i := range next.Addons {
		assignment := &next.Addons[i]
		if d := p.Addon(assignment.Name); d == nil || d.Action == Skip {
			// A skip comes from facts, and a wrong fact must not uninstall anything. Nor must a set that
			// has yet to follow its cluster to a new management cluster.
			if leave(assignment, d == nil && delivered(assignment.Name)) {
				queued[assignment.Name] = v1alpha1.QueuedChange{Uninstall: true}
			}
		}
	}
	next.Addons = slices.DeleteFunc(next.Addons, func(a v1alpha1.Assignment) bool { return a.Removal != "" && len(a.Releases) == 0 })
	slices.SortFunc(next.Addons, func(a, b v1alpha1.Assignment) int { return strings.Compare(a.Name, b.Name) })
	return next, queued
}

// follow takes up what needs no rollout, and reports whether a change is left to queue.
func follow(a *v1alpha1.Assignment, d Decision) bool {
	if a.Removal == v1alpha1.RemovalUninstalling {
		return false // a half-removed add-on is removed whole, and then installed anew
	}
	if a.Set != d.Set {
		if d.Action == Error && d.Now == nil {
			return false
		}
		a.Set, a.Trial = d.Set, nil
	}
	a.Controls = d.Controls
	if d.Action == Deliver || d.Now != nil {
		a.Removal = ""
	}
	if d.Now != nil && (!a.Paused || a.Revision == "") && revision.TargetID(*d.Now) != revision.TargetID(a.Target) {
		if a.Trial != nil && a.Trial.Change == revision.TargetID(a.Target) {
			a.Trial.Change = revision.TargetID(*d.Now) // the trial goes on at the new minor
		}
		a.Target = *d.Now.DeepCopy()
	}
	if d.Revision != nil && (a.Role == "" || revision.Base(d.Revision.Name) == revision.Base(a.Revision)) {
		a.Role = d.Revision.Addon.Role
	}
	if d.Action != Deliver {
		return false
	}
	if revision.TargetID(d.Target) != revision.TargetID(a.Target) {
		return true
	}
	// The same content, perhaps from another namespace or now by a pin.
	a.Pinned, a.PodCIDRs = d.Target.Pinned, d.Target.PodCIDRs
	if a.RevisionNamespace != d.Target.RevisionNamespace {
		a.Revision, a.RevisionNamespace = d.Target.Revision, d.Target.RevisionNamespace
	}
	return false
}

// leave handles an add-on that the cluster is no longer given, and reports whether an uninstall is to be queued.
func leave(a *v1alpha1.Assignment, mayUninstall bool) bool {
	if a.Removal != "" {
		return false
	}
	if a.RemovalPolicy == v1alpha1.RemovalUninstall && mayUninstall && !a.Paused {
		return true
	}
	a.Removal, a.Trial = v1alpha1.RemovalKept, nil
	return false
}
