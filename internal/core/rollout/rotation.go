package rollout

import (
	"maps"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// isRotation reports whether a change is of a cluster's own sources and of nothing else.
func isRotation(from, to v1alpha1.Target) bool {
	if from.Sources == to.Sources {
		return false
	}
	to.Sources = from.Sources
	return revision.TargetID(from) == revision.TargetID(to)
}

// rotated reports whether a cluster's last change was a rotation.
func rotated(a *v1alpha1.Assignment) bool {
	return a.Previous != nil && isRotation(*a.Previous, a.Target)
}

// bystanders are the clusters that a halt says nothing about: only rotations have failed, and of sources that are not theirs.
func (r *round) bystanders() []*member {
	failed := r.those(r.failed)
	if len(failed) == 0 || slices.ContainsFunc(failed, func(m *member) bool { return !m.trial().Rotation || m.Assignment.Previous == nil }) {
		return nil
	}
	origins := seq.Map(failed, func(m *member) string { return m.Assignment.Previous.Sources })
	return r.those(func(m *member) bool {
		return !r.failed(m) && !slices.ContainsFunc([]*v1alpha1.Target{&m.Assignment.Target, m.Assignment.Previous}, func(t *v1alpha1.Target) bool {
			return t != nil && t.Sources != "" && slices.Contains(origins, t.Sources)
		})
	})
}

// rotate admits the bystanders' own rotations during a halt. Their old credentials may be about to be revoked.
func (r *round) rotate(bystanders []*member) {
	inFlight := len(r.those((*member).holdsPlace))
	for _, m := range bystanders {
		if m.has(v1alpha1.TrialPassed) && m.trial().Rotation {
			m.edit().Trial = nil
		}
		if inFlight < r.limit(m) && !r.Hold && m.waiting() && m.queued.Target != nil && isRotation(m.Assignment.Target, *m.queued.Target) && !r.held(m) {
			r.start(m, m.witness())
			inFlight++
		}
	}
}

// lastRotated reports whether the add-on's last change anywhere was a finished rotation on this cluster.
// An earlier one is not undone: its old credential may long be revoked.
func lastRotated(a *v1alpha1.Assignment, all map[string]*v1alpha1.Assignment, status v1alpha1.EntryStatus) bool {
	return rotated(a) && a.Trial == nil && a.Removal == "" && a.AdmittedAt != nil &&
		Finished(status) && revision.Base(a.Revision) == revision.Base(status.Revision) &&
		!slices.ContainsFunc(slices.Collect(maps.Values(all)), func(other *v1alpha1.Assignment) bool { return a.AdmittedAt.Before(other.AdmittedAt) })
}

// sameRotation reports whether a cluster made the rotation that is being undone on another, with which it shares a source.
func sameRotation(a, undone *v1alpha1.Assignment) bool {
	return undone.Trial.Rotation && rotated(a) && a.Previous.Sources != "" && a.Previous.Sources == undone.Previous.Sources
}
