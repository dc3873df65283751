package rollout

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// spare calls off an uninstall. The cluster's own controller no longer reads the set that says Keep.
func (r *round) spare(m *member) {
	if m.Keep && m.leaving() && m.Assignment.RemovalPolicy == v1alpha1.RemovalUninstall {
		m.edit().RemovalPolicy = v1alpha1.RemovalKeep
		m.queued, m.queuedID, m.undecided = nil, "", true
	}
}

// forgive lets the rollout go on past a failure that someone has resumed from.
func (r *round) forgive(m *member) {
	if m.trial() == nil || m.trial().FailedAt == nil || m.trial().FailedAt.After(r.ResumedAt) {
		return
	}
	a := m.edit()
	switch {
	case m.has(v1alpha1.TrialRolledBack):
		a.Trial = nil
	case m.health == v1alpha1.StateReady:
		a.Trial = &v1alpha1.Trial{Change: a.Trial.Change, Revision: a.Trial.Revision, StartedAt: metav1.NewTime(r.Now)}
	default:
		a.Trial.Result, a.Trial.FailedAt, a.Trial.Undo = v1alpha1.TrialInconclusive, nil, false
	}
}

// endTrial ends a trial that has passed, failed or run out of time.
func (r *round) endTrial(m *member) {
	switch {
	case (m.has(v1alpha1.TrialPassed) || m.has(v1alpha1.TrialInconclusive)) && r.established(m):
		m.edit().Trial = nil // it is no part of the next rollout, and must not go back with that
	case m.relapsed():
		if m.refuses() || !r.recovering(m) {
			r.fail(m, m.Status.Message)
		}
	case !m.running() || m.health == v1alpha1.StatePaused:
	case m.health == v1alpha1.StateReady && m.Assignment.Removal == "":
		if m.Status.Soaked {
			m.edit().Trial.Result = v1alpha1.TrialPassed
		}
	case r.until(r.WatchedSince.Add(failureGrace)):
	case m.refuses() && !r.until(m.trial().StartedAt.Add(min(failureGrace, r.timeout(m)))):
		r.fail(m, m.Status.Message)
	case r.until(m.trial().StartedAt.Add(r.timeout(m))):
	case m.health == "":
		r.fail(m, fmt.Sprintf("not ready after %s", r.timeout(m)))
	default:
		r.fail(m, fmt.Sprintf("not ready after %s: %s", r.timeout(m), m.Status.Message))
	}
}

func (r *round) fail(m *member, cause string) {
	trial := m.edit().Trial
	trial.Result, trial.Cause = v1alpha1.TrialInconclusive, words.Line(cause)
	if !trial.UnhealthyBefore {
		trial.Result, trial.FailedAt = v1alpha1.TrialFailed, &metav1.Time{Time: After(r.ResumedAt, r.Now)}
	}
}

// After is now, or the first stored time that an earlier resume does not forgive.
func After(resumedAt, now time.Time) time.Time {
	if now = now.Truncate(time.Second); now.After(resumedAt) {
		return now
	}
	return resumedAt.Add(time.Second)
}

// failure returns what halts the rollout, or nil.
func (r *round) failure() *v1alpha1.RolloutFailure {
	status := r.Input.Status
	var found *v1alpha1.RolloutFailure
	for _, m := range r.those(r.failed) {
		if found == nil {
			found = &v1alpha1.RolloutFailure{Cluster: m.Cluster, Cause: m.trial().Cause, Revision: status.Revision}
		}
		if m.trial().FailedAt.After(found.At.Time) {
			found.At = *m.trial().FailedAt
		}
	}
	if found == nil && r.outlasts(status.Failure) {
		return status.Failure.DeepCopy()
	}
	return found
}

// failed reports whether a cluster failed a change that is still wanted.
func (r *round) failed(m *member) bool {
	trial := m.trial()
	switch {
	case trial == nil || trial.FailedAt == nil || !trial.FailedAt.After(r.ResumedAt):
		return false
	case m.Assignment.Removal == "" && revision.Base(trial.Revision) != revision.Base(r.Input.Status.Revision):
		return false
	case m.undecided:
		// A paused cluster is not planned again, and must not hold up newer overrides.
		return !m.Frozen || trial.Revision == r.Input.Status.Revision
	case m.has(v1alpha1.TrialFailed):
		return m.queued == nil && (m.follows || m.Assignment.Removal != "") || m.undoneWhileQueued()
	case m.queued == nil:
		return m.Status != nil && m.Status.Held
	}
	// A move with the Kubernetes minor since the rollback gives the same change another ID.
	moved := m.queued.Target != nil && m.queued.Target.Revision == trial.Revision && !m.atPrevious()
	return m.queuedID == trial.Change || moved
}

// outlasts reports whether a failure holds with its cluster gone: to delete, recreate or deselect that does not make the change good.
func (r *round) outlasts(old *v1alpha1.RolloutFailure) bool {
	status := r.Input.Status
	if old == nil || old.Revision != status.Revision || !old.At.After(r.ResumedAt) ||
		r.any(func(m *member) bool { return m.Cluster == old.Cluster && m.Assignment.Previous != nil && !m.leaving() }) {
		return false
	}
	if len(r.members) > 0 && !r.any(func(m *member) bool { return !m.leaving() }) {
		return false // nobody is left to protect
	}
	return status.LastGoodRevision != status.Revision || r.any(func(m *member) bool {
		return m.queued != nil || m.undecided || m.trial() != nil && !m.has(v1alpha1.TrialRolledBack)
	})
}
