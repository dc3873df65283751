package rollout

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/revision"
)

// halt admits nothing new and, if that is asked for, takes the changed clusters back.
func (r *round) halt() {
	status := &r.Outcome.Status
	failure := status.Failure
	status.Phase = v1alpha1.RolloutHalted
	status.Message = fmt.Sprintf(`%s failed: %s; fix or revert the change, or run "fitout rollout undo" or "resume"`, failure.Cluster, failure.Cause)
	if !r.Policy.Rollback && !r.any(func(m *member) bool { return m.failed() && m.trial().Undo }) {
		return
	}
	touched := r.those(func(m *member) bool {
		return m.trial() != nil && !m.has(v1alpha1.TrialRolledBack) && m.Assignment.Previous != nil && !m.Frozen
	})
	// The clusters that hurt go back at once, and the ones that work at the rollout's pace.
	hurt := func(m *member) bool { return m.has("") || m.health != v1alpha1.StateReady }
	var working []*member
	for _, m := range touched {
		if hurt(m) {
			r.rollBack(m)
		} else {
			working = append(working, m)
		}
	}
	room := r.Policy.Limit(len(r.members)) - len(r.those(r.rollingBack))
	for _, m := range working[:min(len(working), max(room, 0))] {
		r.rollBack(m)
	}

	var restored []v1alpha1.Target
	for _, m := range r.those(func(m *member) bool { return m.has(v1alpha1.TrialRolledBack) }) {
		restored = append(restored, m.Assignment.Target)
	}
	if len(restored) == 0 {
		return
	}
	if status.LastGoodRevision == status.Revision {
		// A finished rollout is being undone.
		status.LastGoodRevision = CommonRevision(restored, restored[0].RevisionNamespace)
	}
	status.Phase = v1alpha1.RolloutRolledBack
	status.Message = fmt.Sprintf(`rolled back after %s failed: %s; fix or revert the change, or try again with "fitout rollout resume"`, failure.Cluster, failure.Cause)
}

func (r *round) rollBack(m *member) {
	trial := m.edit().Trial
	trial.Result, trial.StartedAt, trial.Fix = v1alpha1.TrialRolledBack, metav1.NewTime(r.Now), true
	m.retarget(*m.Assignment.Previous)
	m.undecided = true
	r.admitted = append(r.admitted, m)
}

// rollingBack reports whether a cluster is on its way back. One that never arrives holds its place only until the timeout.
func (r *round) rollingBack(m *member) bool {
	return m.has(v1alpha1.TrialRolledBack) && m.health != v1alpha1.StateReady && r.until(m.trial().StartedAt.Add(r.Policy.Timeout))
}

// Undo marks an assignment so that the rollout takes it back, and reports whether it did. During a rollout that
// is each cluster that the rollout has touched; afterwards, each that ran another revision before the current one.
func Undo(a *v1alpha1.Assignment, status v1alpha1.EntryStatus, now time.Time) bool {
	if a.Previous == nil || a.Removal != "" || revision.TargetID(*a.Previous) == revision.TargetID(a.Target) {
		return false
	}
	if a.Trial == nil {
		if status.Phase != v1alpha1.RolloutComplete || a.Revision != status.Revision || a.Previous.Revision == a.Revision {
			return false
		}
		a.Trial = &v1alpha1.Trial{Change: revision.TargetID(a.Target), Revision: a.Revision, StartedAt: metav1.NewTime(now)}
	}
	a.Trial.Result, a.Trial.Undo, a.Trial.FailedAt = v1alpha1.TrialFailed, true, &metav1.Time{Time: now}
	if a.Trial.Cause == "" {
		a.Trial.Cause = "undone on request"
	}
	return true
}
