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
		assignment := next.Addon(d.Name)
		if assignment != nil && d.Recovered != nil && assignment.Hash != "" {
			assignment.Target = *d.Recovered.DeepCopy()
		}
		if assignment != nil && d.Action != Skip && follow(assignment, d) {
			queued[d.Name] = v1alpha1.QueuedChange{Target: d.Target.DeepCopy()}
		}
	}
	for i := range next.Addons {
		assignment := &next.Addons[i]
		if d := p.Addon(assignment.Name); d == nil || d.Action == Skip {
			// A skip comes from facts, and a wrong fact must not uninstall anything. Nor must a set that
			// has yet to follow its cluster to a new management cluster.
			if leave(assignment, d != nil, delivered(assignment.Name)) {
				queued[assignment.Name] = v1alpha1.QueuedChange{Uninstall: true}
			}
		}
	}
	next.Addons = slices.DeleteFunc(next.Addons, Gone)
	slices.SortFunc(next.Addons, func(a, b v1alpha1.Assignment) int { return strings.Compare(a.Name, b.Name) })
	return next, queued
}

// Gone reports whether an add-on is no longer given and has nothing left on the cluster.
func Gone(a v1alpha1.Assignment) bool { return a.Removal != "" && len(a.Releases)+len(a.Leaving) == 0 }

// follow takes up what needs no rollout, and reports whether a change is left to queue.
func follow(a *v1alpha1.Assignment, d Decision) bool {
	if a.Removal == v1alpha1.RemovalUninstalling {
		a.Removal, a.Trial = "", nil // it is wanted again, so nothing more is deleted
	}
	if a.Set != d.Set {
		if d.Action == Error && d.Now == nil && a.Set != "" {
			return false
		}
		a.Set, a.Trial = d.Set, nil
	}
	a.Controls = d.Controls
	if a.Removal != "" && (d.Action == Deliver || d.Now != nil) {
		a.Removal, a.Leaving = "", nil
	}
	if a.StepsFrom == "" && a.Hash == "" && d.Revision != nil && d.Revision.Addon.MaxMinorStep > 0 {
		a.StepsFrom = stepsFrom(a)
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
	a.Pinned, a.Toward, a.PodCIDRs = d.Target.Pinned, d.Target.Toward, d.Target.PodCIDRs
	if a.RevisionNamespace != d.Target.RevisionNamespace {
		a.Revision, a.RevisionNamespace = d.Target.Revision, d.Target.RevisionNamespace
	}
	return false
}

// leave handles an add-on that the cluster is no longer given, and reports whether an uninstall is to be queued.
func leave(a *v1alpha1.Assignment, skipped, delivered bool) bool {
	uninstall := a.RemovalPolicy == v1alpha1.RemovalUninstall && !skipped && !a.Paused
	switch {
	case a.Removal == v1alpha1.RemovalKept || a.Removal == v1alpha1.RemovalUninstalling && uninstall:
	case uninstall && delivered:
		return true
	default:
		a.Removal, a.Trial, a.Leaving = v1alpha1.RemovalKept, nil, nil
	}
	return false
}
