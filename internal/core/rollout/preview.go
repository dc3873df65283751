package rollout

import (
	"cmp"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Hold is what keeps a change from starting, apart from its turn in the rollout.
type Hold string

// Admitted returns an assignment as it will be once its queued change is admitted, and what holds that back now.
// set is nil if it is gone.
func Admitted(set *v1alpha1.AddonSet, a v1alpha1.Assignment, change v1alpha1.QueuedChange, healthy bool) (v1alpha1.Assignment, Hold) {
	if set == nil {
		set = &v1alpha1.AddonSet{}
	}
	r := &round{}
	r.Input.Status = *cmp.Or(set.Status.Addon(a.Name), &v1alpha1.EntryStatus{})
	status := &v1alpha1.AddonStatus{Target: revision.TargetID(a.Target), Queued: &change}
	if healthy {
		status.Health = v1alpha1.StateReady
	}
	m := study(Member{Assignment: &a, Status: status, Follows: func(v1alpha1.Target) bool { return true }})
	var hold Hold
	switch failure := r.Input.Status.Failure; {
	case m.reverting():
	case Held(set.Annotations, a.Name):
		hold = "the rollout is paused"
	case failure != nil && change.Target != nil && failure.Revision == change.Target.Revision && failure.At.After(ResumedAt(set.Annotations, a.Name)):
		hold = Hold("the rollout is halted by a failure on " + failure.Cluster)
	}
	r.start(m, !m.reverting() && m.witness())
	return *m.Assignment, hold
}
