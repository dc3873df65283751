package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// admit starts as many changes as the policy allows.
func (r *round) admit() {
	// Going back needs no proof, and must not wait on what it mends.
	for _, m := range r.those(func(m *member) bool { return (m.waiting() || m.pausedInFleet) && m.reverting() }) {
		r.start(m, false)
	}
	waiting := r.those((*member).waiting)
	if len(waiting) == 0 || r.Hold || r.stillQueueing(waiting) {
		return
	}
	inFlight := len(r.those(func(m *member) bool { return m.holdsPlace() || r.rollingBack(m) }))
	onTrial := r.those((*member).onTrial)
	untried := !r.any(func(m *member) bool {
		return m.has(v1alpha1.TrialPassed) && m.queued == nil && m.follows && !m.stepping()
	})

	witnesses := r.those(func(m *member) bool { return m.waiting() && m.witness() && r.free(m) })
	if len(witnesses) == 0 {
		if len(onTrial) == 0 && !r.any(r.awaited) {
			r.catchUp(seq.Filter(waiting, r.free), untried)
		}
		return
	}
	for _, m := range r.turn(witnesses, onTrial) {
		if m.queued.Uninstall && (r.until(m.queued.Since.Add(UninstallDelay)) || r.until(r.WatchedSince.Add(failureGrace))) {
			continue
		}
		if inFlight >= r.limit(m) && !m.holdsPlace() || untried && len(onTrial) > 0 && r.goesAlone(m) {
			continue
		}
		if !m.holdsPlace() {
			inFlight++
		}
		onTrial = append(onTrial, m)
		r.start(m, true)
	}
}

// goesAlone reports whether a change that no cluster has passed must first be tried on one.
// That is also so when an earlier wave had no healthy cluster to try it.
func (r *round) goesAlone(m *member) bool {
	if m.queued.Uninstall || r.proven(m.Assignment.Revision, m.queued.Target.Revision) {
		return false
	}
	return r.Policy.For(m.Wave).Canary || r.any(func(other *member) bool { return other.Wave < m.Wave && other.behind() })
}

// turn returns those whose turn it is: first the clusters that an earlier change broke, then wave by wave.
func (r *round) turn(witnesses, onTrial []*member) []*member {
	if broken := slices.DeleteFunc(slices.Clone(witnesses), func(m *member) bool { return !m.broken() }); len(broken) > 0 {
		return broken
	}
	if slices.ContainsFunc(onTrial, func(m *member) bool { return m.trial().Fix }) || r.any(func(m *member) bool { return m.broken() && r.awaited(m) }) {
		return nil
	}
	wave := witnesses[0].Wave
	if slices.ContainsFunc(onTrial, func(m *member) bool { return m.Wave < wave }) || r.any(func(m *member) bool { return m.Wave < wave && (r.awaited(m) || r.recovering(m)) }) {
		return nil
	}
	// A Schedule's window opens for many clusters at once, and those of an earlier wave may be heard from a moment later.
	held := r.any(func(m *member) bool { return m.Wave < wave && m.pausedInFleet && m.pending() })
	return slices.DeleteFunc(witnesses, func(m *member) bool {
		return m.Wave != wave || held && m.Status.Since != nil && r.until(m.Status.Since.Add(failureGrace))
	})
}

// catchUp admits the clusters that were unhealthy beforehand, once no healthy one is left to try the change.
func (r *round) catchUp(waiting []*member, untried bool) {
	untried = untried && r.Input.Status.LastGoodRevision != r.Input.Status.Revision
	inFlight := len(r.those(func(m *member) bool { return m.running() && m.queued == nil }))
	for _, m := range waiting {
		if inFlight >= r.limit(m) || inFlight > 0 && untried && r.Policy.For(m.Wave).Canary {
			return
		}
		r.start(m, false)
		inFlight++
	}
}

// stillQueueing reports whether a new change is still reaching clusters, so that the first wave is not yet known.
func (r *round) stillQueueing(waiting []*member) bool {
	if len(r.members) == 1 || r.any(func(m *member) bool { return m.trial() != nil && m.queued == nil }) {
		return false
	}
	var first, last time.Time
	for _, m := range waiting {
		since := m.queued.Since.Time
		if first.IsZero() || since.Before(first) {
			first = since
		}
		if since.After(last) {
			last = since
		}
	}
	r.Changing = r.Now.Before(first.Add(longestGather)) && r.until(last.Add(gather))
	return r.Changing
}

// start moves a cluster to its queued change. Only a witness can fail it.
func (r *round) start(m *member, witness bool) {
	trial := &v1alpha1.Trial{Change: m.queuedID, StartedAt: metav1.NewTime(r.Now), UnhealthyBefore: !witness, Fix: m.broken() || !witness}
	a := m.edit()
	if m.queued.Uninstall {
		trial.Revision, a.Removal, a.Previous = a.Revision, v1alpha1.RemovalUninstalling, nil
		m.queued, m.queuedID, m.health = nil, "", ""
	} else {
		trial.Revision, a.Previous = m.queued.Target.Revision, r.fallback(m)
		m.retarget(*m.queued.Target)
		trial.Rotation = rotated(a)
	}
	a.Trial, a.AdmittedAt = trial, trial.StartedAt.DeepCopy()
	m.wait = Wait{}
	r.until(r.Now.Add(r.timeout(m)))
	r.admitted = append(r.admitted, m)
}
