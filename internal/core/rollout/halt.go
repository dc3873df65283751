package rollout

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// halt admits nothing new and, if that is asked for, takes the changed clusters back.
func (r *round) halt() {
	status := &r.Outcome.Status
	failure := status.Failure
	status.Phase = v1alpha1.RolloutHalted
	status.Message = fmt.Sprintf(`%s failed: %s; fix or revert the change, or run "fitout rollout undo" or "resume"`, failure.Cluster, failure.Cause)
	undone := r.undone()
	r.withdraw(undone != nil)
	bystanders := r.bystanders()
	r.rotate(bystanders)
	if !r.Policy.Rollback && undone == nil {
		return
	}
	// The failed ones come first, so that no rollback is written before its reason.
	touched := r.those(func(m *member) bool { return r.touched(m, undone) && !slices.Contains(bystanders, m) })
	touched = slices.Concat(seq.Filter(touched, r.failed), seq.Filter(touched, func(m *member) bool { return !r.failed(m) }))
	// The clusters that hurt go back at once, and the ones that work at the rollout's pace.
	for _, m := range touched {
		if m.has("") || m.health != v1alpha1.StateReady {
			r.rollBack(m, undone != nil)
		}
	}
	working := seq.Filter(touched, func(m *member) bool { return !m.has(v1alpha1.TrialRolledBack) })
	inFlight := len(r.those(r.rollingBack))
	for _, m := range working {
		if inFlight >= r.limit(m) {
			break
		}
		r.rollBack(m, undone != nil)
		inFlight++
	}

	if !r.any(func(m *member) bool { return m.has(v1alpha1.TrialRolledBack) }) {
		return
	}
	what := fmt.Sprintf("after %s failed: %s", failure.Cluster, failure.Cause)
	if OnRequest(failure) {
		what = "on request"
	}
	status.Phase = v1alpha1.RolloutRolledBack
	status.Message = fmt.Sprintf(`rolled back %s; fix or revert the change, or try again with "fitout rollout resume"`, what)
}

// touched reports whether a rollback has yet to take a cluster back.
func (r *round) touched(m, undone *member) bool {
	switch {
	case m.Frozen && (!m.pausedInFleet || !m.broken()): // Fleet would hand a held one the failed change when it goes on
		return false
	case m.Assignment.Previous == nil || m.Assignment.Removal != "" || m.has(v1alpha1.TrialRolledBack):
		return false
	// Only a mark that an earlier fitout wrote can be on such a cluster, and that still takes them all back.
	case undone != nil && handedOver(m.Assignment) && !handedOver(undone.Assignment) && (!r.Policy.Rollback || m.trial() == nil):
		return false
	case m.trial() == nil:
		return undone != nil && (sameChange(m.Assignment, undone.Assignment) || sameStep(m.Assignment, undone))
	}
	return r.failed(m) || !r.established(m) || undone != nil && sameChange(m.Assignment, undone.Assignment)
}

func (r *round) rollBack(m *member, undo bool) {
	a := m.edit()
	if a.Trial == nil {
		a.Trial = &v1alpha1.Trial{Change: m.id, Revision: a.Revision, Rotation: rotated(a)}
	}
	if m.undoneWhileQueued() && !m.leaving() {
		a.Trial.Change = m.queuedID // it will queue that again, and must not take it for a fix
	}
	a.Trial.Result, a.Trial.StartedAt, a.Trial.Fix, a.Trial.Undo = v1alpha1.TrialRolledBack, metav1.NewTime(r.Now), true, undo
	m.retarget(*a.Previous)
	m.undecided = true
	r.admitted = append(r.admitted, m)
}

// rollingBack reports whether a cluster is on its way back. One that never arrives holds its place only until the timeout.
func (r *round) rollingBack(m *member) bool {
	return m.has(v1alpha1.TrialRolledBack) && m.health != v1alpha1.StateReady && !m.pausedInFleet && r.until(m.trial().StartedAt.Add(r.timeout(m)))
}
