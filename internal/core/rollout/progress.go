package rollout

import (
	"fmt"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Open reports whether a phase is that of a change which is under way or has stopped. A first install is no change.
func Open(phase v1alpha1.RolloutPhase) bool {
	return phase != v1alpha1.RolloutComplete && phase != v1alpha1.RolloutInstalling
}

// Finished reports whether a revision's rollout is over, although a late cluster or one's own inputs may wait for days.
func Finished(status v1alpha1.EntryStatus) bool {
	return status.Phase == v1alpha1.RolloutComplete || status.Phase == v1alpha1.RolloutWaiting && status.LastGoodRevision == status.Revision
}

// progress reports a rollout that is not halted, and closes one that is over.
func (r *round) progress() {
	status := &r.Outcome.Status
	running, waiting := r.those((*member).running), r.those((*member).waiting)
	proven := r.any(r.proves)
	frozen := r.those(func(m *member) bool { return m.Frozen && (m.onTrial() || m.pending() && !proven) })
	over := !r.any(func(m *member) bool {
		return r.awaited(m) || m.onTrial() || m.waiting() && m.witness() || m.stepping() && m.queued == nil || r.bars(m)
	})
	waited := r.waited()

	status.Phase, status.Message = v1alpha1.RolloutProgressing, ""
	switch {
	case r.Hold && len(waiting) > 0:
		status.Phase, status.Message = v1alpha1.RolloutPaused, `the rollout is paused; go on with "fitout rollout resume"`
	case len(waited) > 0:
		r.reportWait(waited)
	case len(running) > 0:
		status.Message = fmt.Sprintf("wave %s: changing %s", r.Policy.WaveName(running[0].Wave), names(running))
	case len(frozen) > 0 && (len(waiting) == 0 || r.any(func(m *member) bool { return m.Frozen && m.onTrial() })):
		status.Phase, status.Message = v1alpha1.RolloutPaused, "the change waits on paused clusters: "+names(frozen)
	case len(waiting) > 0 && r.any(r.recovering):
		status.Message = "waits for clusters that passed to be ready again: " + names(r.those(r.recovering))
	case len(waiting) > 0 || !over:
		status.Message = "about to start"
	default:
		status.Phase, status.Message = v1alpha1.RolloutComplete, r.leftBehind()
	}

	good := over && proven || !r.any(func(m *member) bool { return m.behind() || m.wait.Approval && m.wait.Revision != Uninstall })
	if (good || status.Phase == v1alpha1.RolloutComplete) && r.closeTrials() {
		// The revision is called good only once they are closed, so that no interruption leaves a trial of it to be rolled back.
		if status.Phase == v1alpha1.RolloutComplete {
			status.Phase, status.Message, r.Changing = v1alpha1.RolloutProgressing, "finishing", true
		}
		good = false
	}
	if status.Error != "" || status.Revision == "" {
		return
	}
	if good {
		r.promote()
	}
	if status.Phase == v1alpha1.RolloutComplete {
		r.reportUnproven()
	}
}

// reportUnproven says so if no change is left to admit, but a first install fails or no cluster is ready at the revision.
func (r *round) reportUnproven() {
	status := &r.Outcome.Status
	unproven := status.LastGoodRevision != status.Revision
	installing := r.those(func(m *member) bool { return !m.Assignment.Installed && !m.leaving() })
	failing := seq.Filter(installing, func(m *member) bool { return m.health == v1alpha1.StateFailed || m.health == v1alpha1.StateBlocked })
	if unproven && len(installing) > 0 {
		status.Phase = v1alpha1.RolloutInstalling
	}
	var note string
	switch {
	case len(failing) > 0:
		note = fmt.Sprintf("the first install fails on %s: %s", names(failing), failing[0].Status.Message)
	case status.Phase == v1alpha1.RolloutInstalling:
		note = "waits for the first install on " + names(installing)
	case unproven && status.LastGoodRevision != "":
		note = "no cluster is ready at this revision, so new ones get the last good one"
	}
	status.Message = strings.Trim(status.Message+"; "+note, "; ")
}

// leftBehind names the clusters that a finished rollout has not reached.
func (r *round) leftBehind() string {
	var parts []string
	if later := r.those((*member).pending); len(later) > 0 {
		parts = append(parts, "to catch up later: "+names(later))
	}
	if held := r.those(func(m *member) bool { return m.behind() && !m.pending() && m.Status != nil && m.Status.Held }); len(held) > 0 {
		parts = append(parts, "cannot take the change: "+names(held))
	}
	return strings.Join(parts, "; ")
}

// proves reports whether a cluster shows the set's revision to work. One that a changed override does not match shows nothing.
func (r *round) proves(m *member) bool {
	changed := m.Assignment.Revision == r.Input.Status.Revision || !r.isGood(m.Assignment.Target)
	return changed && m.follows && m.health == v1alpha1.StateReady && !m.has("")
}

// closeTrials ends the trials that have a result, and reports whether there were any.
func (r *round) closeTrials() bool {
	ended := r.those(func(m *member) bool {
		return m.trial() != nil && !m.has("") && !m.waiting() && !m.Frozen && !m.undecided && m.Assignment.Removal == ""
	})
	for _, m := range ended {
		m.edit().Trial = nil
	}
	return len(ended) > 0
}

// recovering reports whether a cluster that passed is unhealthy again, and still has time to recover.
func (r *round) recovering(m *member) bool {
	return m.relapsed() && m.Status.Since != nil && (r.until(m.Status.Since.Add(r.timeout(m))) || r.until(r.WatchedSince.Add(failureGrace)))
}
