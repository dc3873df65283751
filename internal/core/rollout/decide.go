package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Input is one add-on of one set.
type Input struct {
	Policy  Policy
	Members []Member
	// Status has the current revision, and the last good one and the failure as they were last recorded.
	Status v1alpha1.EntryStatus
	// Hold admits no more clusters.
	Hold bool
	// Annotations are the set's, which hold its approvals.
	Annotations map[string]string
	// ResumedAt forgives the failures up to then.
	ResumedAt time.Time
	// Undo is the set's request to take a change back, which may be long answered. It may be nil.
	Undo *UndoRequest
	// WatchedSince is when the manager started. Until it has been over the clusters, their status may be from long before.
	WatchedSince time.Time
	Now          time.Time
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
	// Changing says that the status is about to change again: a change is still being queued, or its trials closed.
	Changing bool
}

type round struct {
	Input
	Outcome
	members []*member
	// admitted are written last, after the results that made room for them.
	admitted []*member
	// goodSeen says that a cluster has been seen to run the last good revision. An earlier fitout took a new set's for good.
	goodSeen bool
	// inWave counts each wave's clusters.
	inWave map[int]int
	// barrier is the last wave that approvals and windows let the rollout come to.
	barrier int
}

// Decide ends the trials that have a result, then halts, rolls back or admits.
func Decide(in Input) Outcome {
	r := &round{Input: in, Outcome: Outcome{Status: *in.Status.DeepCopy()}, inWave: map[int]int{}}
	for _, m := range in.Members {
		r.members = append(r.members, study(m))
		r.inWave[m.Wave]++
	}
	slices.SortFunc(r.members, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Cluster, b.Cluster))
	})
	if r.Changes = r.answerUndo(); r.Changes != nil {
		return r.Outcome
	}
	r.Outcome.Status.Waiting = nil
	r.goodSeen = r.any(r.runsLastGood)
	g := gateOf(in)
	r.findWaits(g)
	for _, m := range r.members {
		if !m.Frozen || m.pausedInFleet { // or an uninstall that was called off would go ahead when Fleet does
			r.spare(m)
		}
		if !m.Frozen {
			r.forgive(m)
			r.endTrial(m)
		}
	}
	r.findWaits(g) // a trial's end changes what its cluster waits for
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

// limit is how many clusters may be changing, this one included.
func (r *round) limit(m *member) int {
	if m.Wave < len(r.Policy.Waves) && r.Policy.Waves[m.Wave].MaxInFlight != nil {
		return r.Policy.For(m.Wave).Limit(r.inWave[m.Wave])
	}
	return r.Policy.Limit(len(r.members))
}

func (r *round) timeout(m *member) time.Duration { return r.Policy.For(m.Wave).Timeout }

func (r *round) those(test func(*member) bool) []*member { return seq.Filter(r.members, test) }

func (r *round) any(test func(*member) bool) bool { return slices.ContainsFunc(r.members, test) }

// awaited reports whether a cluster may yet queue a change or turn out healthy, and is still waited for.
func (r *round) awaited(m *member) bool {
	// After a pause the agent applies everything again, and may stumble. To count that as unhealthy would let a bad change through untried.
	if m.waiting() && !m.broken() && (m.health == v1alpha1.StateWaiting || m.health == v1alpha1.StateFailed) && m.Status.Since != nil {
		applying := m.Status.Reason == v1alpha1.ReasonApplying || m.Status.Reason == v1alpha1.ReasonApplyFailed
		return r.until(m.Status.Since.Add(failureGrace)) || applying && r.until(m.Status.Since.Add(undecidedWait))
	}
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

func names(members []*member) string {
	return words.Some(seq.Map(members, func(m *member) string { return m.Cluster }))
}
