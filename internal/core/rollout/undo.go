package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

const undoCause = "undone on request"

// OnRequest reports whether a failure is only someone's request to undo.
func OnRequest(failure *v1alpha1.RolloutFailure) bool { return failure.Cause == undoCause }

// Undo returns the one write that makes Decide take the present or the last rollout back, or false if there is nothing to take back.
// Being one write, it cannot be left half done. assignments are by cluster, and at comes from After.
func Undo(assignments map[string]*v1alpha1.Assignment, status v1alpha1.EntryStatus, at time.Time) (Change, bool) {
	var clusters []string
	origins := map[string]int{}
	for _, cluster := range slices.Sorted(maps.Keys(assignments)) {
		if a := assignments[cluster]; (undoable(a, status) || lastRotated(a, assignments, status)) && !handedOver(a) {
			clusters = append(clusters, cluster)
			origins[revision.Base(a.Previous.Revision)]++
		}
	}
	if len(clusters) == 0 {
		return Change{}, false
	}
	cluster := slices.MaxFunc(clusters, func(x, y string) int {
		a, b := assignments[x], assignments[y]
		return cmp.Or(cmp.Compare(recency(a), recency(b)), cmp.Compare(origins[revision.Base(a.Previous.Revision)], origins[revision.Base(b.Previous.Revision)]))
	})
	a := assignments[cluster].DeepCopy()
	if a.Trial == nil {
		a.Trial = &v1alpha1.Trial{Change: revision.TargetID(a.Target), Revision: a.Revision, StartedAt: metav1.NewTime(at), Rotation: rotated(a)}
	}
	a.Trial.Result, a.Trial.Undo, a.Trial.FailedAt, a.Trial.Cause = v1alpha1.TrialFailed, true, &metav1.Time{Time: at}, cmp.Or(a.Trial.Cause, undoCause)
	return Change{cluster, *a}, true
}

// UndoReaches lists the clusters that go back once the manager has made Undo's write.
func UndoReaches(assignments map[string]*v1alpha1.Assignment, status v1alpha1.EntryStatus, at time.Time) []string {
	change, found := Undo(assignments, status, at)
	if !found {
		return nil
	}
	r := &round{Input: Input{Status: status}}
	var undone *member
	for _, cluster := range slices.Sorted(maps.Keys(assignments)) {
		a := assignments[cluster]
		m := study(Member{Cluster: cluster, Assignment: a, Frozen: a.Paused, Follows: func(v1alpha1.Target) bool { return true }})
		if r.members = append(r.members, m); cluster == change.Cluster {
			m.Assignment, undone = &change.Assignment, m
		}
	}
	r.goodSeen = r.any(r.runsLastGood)
	bystanders := r.bystanders()
	return seq.Map(r.those(func(m *member) bool { return r.touched(m, undone) && !slices.Contains(bystanders, m) }), func(m *member) string { return m.Cluster })
}

// NothingToUndo says why Undo finds nothing, and what to do instead.
func NothingToUndo(assignments map[string]*v1alpha1.Assignment, status v1alpha1.EntryStatus) string {
	for _, a := range assignments {
		if undoable(a, status) && handedOver(a) {
			return "the clusters came from a revision of another namespace's set; to go back, give them to that set again"
		}
	}
	return "no cluster has come to the present revision from another; to call a change off, revert it"
}

// handedOver reports whether a cluster came from another namespace's revision, which whoever edits this set has no right to.
func handedOver(a *v1alpha1.Assignment) bool {
	return a.Previous.RevisionNamespace != a.RevisionNamespace
}

func undoable(a *v1alpha1.Assignment, status v1alpha1.EntryStatus) bool {
	switch {
	case a.Previous == nil || a.Removal != "" || revision.TargetID(*a.Previous) == revision.TargetID(a.Target):
		return false
	case a.Trial != nil:
		return a.Trial.Result != v1alpha1.TrialRolledBack && revision.Base(a.Revision) == revision.Base(status.Revision)
	}
	return Finished(status) && a.Revision == status.Revision && (a.Previous.Revision != a.Revision || stepped(a))
}

// stepped reports whether a cluster's last change was a step of its version, which need not have begun at another revision.
func stepped(a *v1alpha1.Assignment) bool {
	return a.StepsFrom != "" && a.Previous.Version != a.Version && a.Previous.Kubernetes == a.Kubernetes
}

// sameStep reports whether a cluster took a step of the change that is being undone on another.
func sameStep(a *v1alpha1.Assignment, undone *member) bool {
	return stepped(a) && a.Revision == undone.trial().Revision && (stepped(undone.Assignment) || undone.stepping())
}

// recency ranks a cluster's last change. One of overrides alone came after the change that every cluster took.
func recency(a *v1alpha1.Assignment) int {
	switch {
	case a.Trial != nil && a.Trial.FailedAt != nil:
		return 4
	case a.Trial != nil:
		return 3
	case rotated(a):
		return 2
	case revision.Base(a.Previous.Revision) == revision.Base(a.Revision):
		return 1
	}
	return 0
}

// undone returns a cluster that carries the request to undo, or nil. Each that goes back carries it on.
func (r *round) undone() *member {
	for _, m := range r.members {
		if trial := m.trial(); trial != nil && trial.Undo && m.Assignment.Previous != nil &&
			(r.failed(m) || m.has(v1alpha1.TrialRolledBack) && trial.Revision == r.Input.Status.Revision && !trial.StartedAt.Before(&r.Outcome.Status.Failure.At)) {
			return m
		}
	}
	return nil
}

// sameChange reports whether a cluster made the change that is being undone on another.
func sameChange(a, undone *v1alpha1.Assignment) bool {
	from, to := undone.Previous.Revision, undone.Trial.Revision
	return sameRotation(a, undone) || from != to && a.Revision == to && a.Previous.Revision != to && revision.Base(a.Previous.Revision) == revision.Base(from)
}
