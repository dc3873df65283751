package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/revision"
	"github.com/fitout-dev/fitout/internal/words"
)

// Input is one add-on of one set.
type Input struct {
	Policy  Policy
	Members []Member
	// Status has the current revision, and the last good one and the failure as they were last recorded.
	Status v1alpha1.EntryStatus
	// Hold admits no more clusters.
	Hold bool
	// ResumedAt forgives the failures up to then.
	ResumedAt time.Time
	Now       time.Time
}

// Change is an assignment to be written.
type Change struct {
	Cluster    string
	Assignment v1alpha1.Assignment
}

// Outcome is what to write. Changes are in the order of writing, and any prefix of them is safe.
type Outcome struct {
	Changes []Change
	Status  v1alpha1.EntryStatus
	// RecheckIn is when time alone may change the outcome. Zero is never.
	RecheckIn time.Duration
	// Settling says that a change is still being queued.
	Settling bool
}

type round struct {
	Input
	Outcome
	members []*member
	// admitted are written last, after the results that made room for them.
	admitted []*member
}

// Decide judges the running trials, then halts, rolls back or admits.
func Decide(in Input) Outcome {
	r := &round{Input: in, Outcome: Outcome{Status: *in.Status.DeepCopy()}}
	for _, m := range in.Members {
		r.members = append(r.members, study(m))
	}
	slices.SortFunc(r.members, func(a, b *member) int { return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Cluster, b.Cluster)) })
	for _, m := range r.members {
		if !m.Frozen {
			r.forgive(m)
			r.judge(m)
		}
	}
	if r.Outcome.Status.Failure = r.failure(); r.Outcome.Status.Failure != nil {
		r.halt()
	} else {
		r.admit()
		r.progress()
	}
	r.tally()
	for _, m := range r.members {
		if m.changed && !slices.Contains(r.admitted, m) {
			r.Changes = append(r.Changes, Change{m.Cluster, *m.Assignment})
		}
	}
	for _, m := range r.admitted {
		r.Changes = append(r.Changes, Change{m.Cluster, *m.Assignment})
	}
	return r.Outcome
}

// until reports whether a moment is still to come, and asks to be called again then.
func (r *round) until(moment time.Time) bool {
	left := moment.Sub(r.Now)
	if left > 0 && (r.RecheckIn == 0 || left < r.RecheckIn) {
		r.RecheckIn = left
	}
	return left > 0
}

func (r *round) those(test func(*member) bool) []*member {
	var found []*member
	for _, m := range r.members {
		if test(m) {
			found = append(found, m)
		}
	}
	return found
}

func (r *round) any(test func(*member) bool) bool { return slices.ContainsFunc(r.members, test) }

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

// judge ends a trial that has passed, failed or run out of time.
func (r *round) judge(m *member) {
	if !m.running() || m.health == v1alpha1.StatePaused {
		return
	}
	started := m.trial().StartedAt.Time
	var cause string
	switch {
	case m.health == v1alpha1.StateReady && m.Assignment.Removal == "":
		if m.Status.Soaked {
			m.edit().Trial.Result = v1alpha1.TrialPassed
		}
		return
	case (m.health == v1alpha1.StateFailed || m.health == v1alpha1.StateBlocked) && !r.until(started.Add(min(failureGrace, r.Policy.Timeout))):
		cause = m.Status.Message
	case !r.until(started.Add(r.Policy.Timeout)):
		cause = fmt.Sprintf("not ready after %s", r.Policy.Timeout)
		if m.health != "" {
			cause += ": " + m.Status.Message
		}
	default:
		return
	}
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
	for _, m := range r.those((*member).failed) {
		if m.trial().FailedAt.After(r.ResumedAt) {
			if found == nil {
				found = &v1alpha1.RolloutFailure{Cluster: m.Cluster, Cause: m.trial().Cause, Revision: status.Revision}
			}
			if m.trial().FailedAt.After(found.At.Time) {
				found.At = *m.trial().FailedAt
			}
		}
	}
	// Deleting the cluster that failed does not make the change good.
	old := status.Failure
	if found == nil && old != nil && old.Revision == status.Revision && old.At.After(r.ResumedAt) &&
		!r.any(func(m *member) bool { return m.Cluster == old.Cluster }) &&
		r.any(func(m *member) bool {
			return m.queued != nil || m.undecided || m.trial() != nil && !m.has(v1alpha1.TrialRolledBack)
		}) {
		return old
	}
	return found
}

// progress reports a rollout that is not halted, and closes one that is over.
func (r *round) progress() {
	status := &r.Outcome.Status
	running, waiting := r.those((*member).running), r.those((*member).waiting)
	undecided := r.any(r.awaited)
	unproven := undecided || r.any(func(m *member) bool { return m.running() && !m.trial().UnhealthyBefore || m.waiting() && m.witness() })
	proven := r.any(func(m *member) bool { return m.follows && m.health == v1alpha1.StateReady && !m.has("") })
	behind := r.any(func(m *member) bool {
		return m.Assignment.Installed && m.Assignment.SyncPolicy != v1alpha1.SyncOnce && (!m.follows || m.has(""))
	})
	if status.Error == "" && (status.LastGoodRevision == "" || !behind || proven && !unproven) {
		status.LastGoodRevision = status.Revision
	}

	status.Phase, status.Message = v1alpha1.RolloutProgressing, ""
	switch frozen := r.those(func(m *member) bool { return m.Frozen && (m.queued != nil || m.has("")) }); {
	case r.Hold && len(waiting) > 0:
		status.Phase, status.Message = v1alpha1.RolloutPaused, `the rollout is paused; go on with "fitout rollout resume"`
	case len(running) > 0:
		status.Message = fmt.Sprintf("wave %s: changing %s", r.Policy.WaveName(running[0].Wave), names(running))
	case len(waiting) > 0 || undecided:
		status.Message = "about to start"
	case len(frozen) > 0 && !proven:
		status.Phase, status.Message = v1alpha1.RolloutPaused, "the change waits on paused clusters: "+names(frozen)
	default:
		status.Phase = v1alpha1.RolloutComplete
		if later := r.those(func(m *member) bool { return m.queued != nil }); len(later) > 0 {
			status.Message = "to catch up later: " + names(later)
		}
		for _, m := range r.those(func(m *member) bool {
			return m.trial() != nil && !m.Frozen && !m.undecided && m.Assignment.Removal == ""
		}) {
			m.edit().Trial = nil
		}
	}
}

// awaited reports whether a cluster may yet queue a change, and is still waited for.
func (r *round) awaited(m *member) bool {
	changedAt := r.Input.Status.ChangedAt
	return m.undecided && !m.Frozen && m.Assignment.Installed && changedAt != nil && r.until(changedAt.Add(undecidedWait))
}

func (r *round) tally() {
	status := &r.Outcome.Status
	status.Clusters, status.Ready, status.Queued = int32(len(r.members)), 0, 0
	for _, m := range r.members {
		if m.queued != nil {
			status.Queued++
		} else if m.health == v1alpha1.StateReady && m.Status.State == v1alpha1.StateReady && !m.undecided {
			status.Ready++
		}
	}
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

func names(members []*member) string {
	clusters := make([]string, len(members))
	for i, m := range members {
		clusters[i] = m.Cluster
	}
	return words.Some(clusters)
}
