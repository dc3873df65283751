package rollout

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// findWaits notes what each change waits for, and the first wave that this keeps from finishing.
func (r *round) findWaits(g gate) {
	r.barrier = len(r.Policy.Waves)
	for _, m := range r.members {
		if m.wait = g.wait(m); r.bars(m) {
			r.barrier = min(r.barrier, m.Wave)
		}
	}
}

// bars reports whether what a cluster waits for also holds the later waves, and keeps the revision from new clusters.
// A new revision needs its approval even where no cluster of the wave could take it just now.
func (r *round) bars(m *member) bool {
	unproven := m.wait.Revision != Uninstall && r.Input.Status.Revision != r.Input.Status.LastGoodRevision
	return m.waiting() && m.witness() && m.wait.Holds() || m.wait.Approval && unproven
}

// held reports whether a cluster's own approval or window holds its change, and asks to be called again when that window opens.
func (r *round) held(m *member) bool {
	if m.wait.Reason() == v1alpha1.ReasonWaitingForWindow {
		r.until(m.wait.OpensAt)
	}
	return m.wait.Holds()
}

// free reports whether no approval or window holds its queued change, its own or an earlier wave's.
func (r *round) free(m *member) bool {
	return !r.held(m) && (m.Wave <= r.barrier || m.wait.Overtakes)
}

// waited returns the clusters whose approval or window the rollout has come to, all of one wave.
func (r *round) waited() []*member {
	held := r.those(func(m *member) bool { return m.waiting() && r.held(m) || r.bars(m) })
	// A fix that lacks its approval is news at once.
	first := slices.IndexFunc(held, func(m *member) bool { return m.waiting() && m.hurting() })
	if first < 0 {
		if len(held) == 0 || r.Changing || r.any(func(m *member) bool {
			return m.onTrial() || (m.undecided || m.Wave < r.barrier) && r.awaited(m) || r.recovering(m) || m.waiting() && m.witness() && r.free(m)
		}) {
			return nil
		}
		first = max(slices.IndexFunc(held, r.bars), 0)
	}
	lead := held[first].wait
	return slices.DeleteFunc(held, func(m *member) bool {
		return m.wait.Wave != lead.Wave || m.wait.Reason() != lead.Reason() || m.wait.Revision != lead.Revision
	})
}

// reportWait says what those clusters wait for, and how to end that.
func (r *round) reportWait(waited []*member) {
	w, status := waited[0].wait, &r.Outcome.Status
	status.Waiting = &v1alpha1.RolloutWait{Reason: w.Reason(), Wave: w.Wave, Revision: w.Revision, Clusters: int32(len(waited))}
	status.Phase, status.Message = v1alpha1.RolloutWaiting, fmt.Sprintf("wave %s (%s) waits for %s", w.Wave, names(waited), w)
	switch w.Reason() {
	case v1alpha1.ReasonWaitingForApproval:
		status.Message += `; give it with "` + w.Command() + `"`
	case v1alpha1.ReasonWaitingForWindow:
		status.Waiting.OpensAt = &metav1.Time{Time: w.OpensAt.UTC()}
		status.Message += `; if it is urgent, run "` + w.Command() + `"`
	}
}
