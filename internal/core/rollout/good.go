package rollout

import (
	"cmp"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// runsLastGood reports whether a cluster has come to rest at the last good revision.
func (r *round) runsLastGood(m *member) bool {
	return m.Assignment.Installed && m.trial() == nil && r.isGood(m.Assignment.Target)
}

func (r *round) isGood(target v1alpha1.Target) bool {
	return revision.Base(target.Revision) == revision.Base(r.Input.Status.LastGoodRevision)
}

// proven reports whether a move between two revisions only joins the clusters that run the last good one.
func (r *round) proven(from, to string) bool {
	good := r.Input.Status.LastGoodRevision
	return r.goodSeen && (to == good && from != good || revision.Base(to) == revision.Base(good) && revision.Base(from) != revision.Base(good))
}

// established reports whether a cluster's trial is of a change that has since become the last good revision.
func (r *round) established(m *member) bool {
	return m.Assignment.Previous != nil && r.proven(m.Assignment.Previous.Revision, m.trial().Revision)
}

// promote calls the set's revision good if a cluster is ready at it. No rollout is left to finish by then.
func (r *round) promote() {
	status := &r.Outcome.Status
	switch {
	case r.any(func(m *member) bool { return m.follows && m.health == v1alpha1.StateReady }):
		status.LastGoodRevision = status.Revision
	case r.any(func(m *member) bool { return m.follows && m.Assignment.Installed }):
	case status.LastGoodRevision != status.Revision || len(r.members) > 0:
		// Only a first install can prove it now, so new clusters must not get an earlier one.
		status.LastGoodRevision = ""
	}
}

// withdraw stops calling a revision good that is undone, or that failed before any cluster came to run it.
// One late cluster's failure does not take it away from those that run it.
func (r *round) withdraw(undone bool) {
	status := &r.Outcome.Status
	if status.LastGoodRevision != status.Revision || r.goodSeen && !undone {
		return
	}
	for _, m := range r.those(r.failed) {
		if a := m.Assignment; a.Previous != nil && a.Previous.RevisionNamespace == a.RevisionNamespace {
			status.LastGoodRevision = a.Previous.Revision
			return
		}
		status.LastGoodRevision = ""
	}
}

// fallback is where a rollback of the cluster's next change goes.
func (r *round) fallback(m *member) *v1alpha1.Target {
	a := m.Assignment
	// To go back past a version that has proven itself could skip a minor.
	if a.Previous != nil && a.StepsFrom != "" && a.StepsFrom == a.Version && a.Previous.Version != a.Version && !a.Unproven() {
		return a.Target.DeepCopy()
	}
	// A target from a rollout that never finished, or that was undone, is not known to be good.
	if a.Previous != nil && (a.Trial != nil && !m.has(v1alpha1.TrialRolledBack) || r.isGood(*a.Previous) && !r.isGood(a.Target)) {
		return a.Previous
	}
	return a.Target.DeepCopy()
}

// CommonRevision is the revision that most targets have, where a lost status has to be rebuilt from them.
func CommonRevision(targets []v1alpha1.Target, namespace string) string {
	counts, best := map[string]int{}, ""
	for _, target := range targets {
		if target.RevisionNamespace != namespace {
			continue
		}
		counts[target.Revision]++
		if cmp.Or(cmp.Compare(counts[target.Revision], counts[best]), cmp.Compare(target.Revision, best)) > 0 {
			best = target.Revision
		}
	}
	return best
}

// LastGood is the target that a cluster had before the rollout under way, if one is.
func LastGood(a *v1alpha1.Assignment) v1alpha1.Target {
	if a.Trial != nil && a.Previous != nil && a.Trial.Change == revision.TargetID(a.Target) {
		return *a.Previous
	}
	return a.Target
}

// Vouches reports whether a cluster's LastGood can stand in for the last good revision that an entry lacks.
// Where the entry's whole status was lost, the cluster's is lost too, and its record must do.
func Vouches(entry v1alpha1.EntryStatus, a *v1alpha1.Assignment, status *v1alpha1.AddonStatus) bool {
	if a == nil || !a.Installed {
		return false
	}
	return entry.Revision == "" || a.Trial == nil && status != nil && status.Target == revision.TargetID(a.Target) && status.Health == v1alpha1.StateReady
}
