package rollout_test

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// referee holds the rules that no history may break. It looks at the world, and not at what Decide reports.
type referee struct {
	*world
	// halted is the cluster whose failure nobody has answered yet.
	halted *cluster
	given
}

func (r *referee) must(holds bool, rule string, c *cluster) {
	r.t.Helper()
	if !holds {
		r.t.Fatalf("%s: %s\n%s", c.name, rule, r.world)
	}
}

func (w *world) count(test func(*cluster) bool) int {
	return len(slices.DeleteFunc(slices.Clone(w.clusters), func(c *cluster) bool { return !c.member() || !test(c) }))
}

// inFlight reports whether a cluster that was healthy is in the middle of a change. A paused one counts while that is still wanted.
func (r *referee) inFlight(c *cluster) bool {
	a := c.assignment()
	return a.Trial != nil && a.Trial.Result == "" && !a.Trial.UnhealthyBefore && (!c.paused || a.Revision == r.wish && c.queued() == nil)
}

// queued is the change that a cluster has published for its present target.
func (c *cluster) queued() *v1alpha1.QueuedChange {
	if c.status == nil || c.status.Target != revision.TargetID(c.assignment().Target) {
		return nil
	}
	return c.status.Queued
}

func (c *cluster) healthy() bool {
	return c.status != nil && c.status.Target == revision.TargetID(c.assignment().Target) && c.status.Health == v1alpha1.StateReady
}

func (r *referee) check(c *cluster, next v1alpha1.Assignment) {
	before := c.assignment()
	moved := revision.TargetID(next.Target) != revision.TargetID(before.Target)
	if !moved && next.Trial != nil && next.Trial.Undo && !equality.Semantic.DeepEqual(next.Trial, before.Trial) && next.Trial.Result == v1alpha1.TrialFailed {
		r.must(r.undoAsked, "a request to undo is acted on once", c)
		return
	}
	r.must(!c.paused, "a paused cluster gets no write", c)
	switch {
	case next.Removal != before.Removal:
		r.must(r.removal == v1alpha1.RemovalUninstall && before.RemovalPolicy == v1alpha1.RemovalUninstall, "only Uninstall uninstalls", c)
		r.must(c.deselected, "an add-on that the set gives is not uninstalled", c)
		r.checkPace(c, next)
		r.checkGate(c, next)
	case moved && next.Trial.Result == v1alpha1.TrialRolledBack:
		r.must(r.policy.Rollback || next.Trial.Undo, "a rollback is asked for", c)
		r.undoAsked = r.undoAsked && !next.Trial.Undo
		r.must(revision.TargetID(next.Target) == revision.TargetID(*before.Previous), "a rollback goes to what ran before", c)
	case moved:
		r.must(next.Revision == r.wish, "only the set's revision is admitted", c)
		r.must(r.halted == nil, "nothing starts after a failure", c)
		r.checkPace(c, next)
		r.checkGate(c, next)
	}
	fails := next.Trial != nil && next.Trial.FailedAt != nil && (before.Trial == nil || before.Trial.FailedAt == nil)
	if fails && next.Removal == "" && !c.deselected && before.Revision == r.wish && before.Inputs == c.inputs && r.status.LastGoodRevision != r.wish && c.queued() == nil {
		r.halted = c
	}
}

func (r *referee) checkPace(c *cluster, next v1alpha1.Assignment) {
	before := c.assignment()
	mends := before.Trial != nil && (before.Trial.Result == "" || before.Trial.Result == v1alpha1.TrialFailed) || next.Trial.Fix
	if next.Trial.UnhealthyBefore {
		r.must(!c.healthy() || before.Trial != nil, "a healthy cluster is not excused from the limit", c)
		return
	}
	r.must(!r.hold, "a held rollout admits nobody", c)
	r.must(r.inFlight(c) || r.count(r.inFlight) < r.limit(c), "the in-flight limit holds", c)
	r.must(mends || reverts(before, next) && r.gated() || r.count(func(other *cluster) bool {
		queued := other.queued()
		if queued == nil {
			return other.wave < c.wave && r.inFlight(other) && other.assignment().Revision == r.wish
		}
		return other.wave < c.wave && !other.paused && other.healthy() && other.assignment().Installed && !queued.Uninstall && queued.Target.Revision == r.wish &&
			other.assignment().Removal == ""
	}) == 0, "an earlier wave finishes first", c)
}

func (r *referee) checkStatus() {
	staying := r.count(func(c *cluster) bool {
		return c.assignment().Removal == "" && (c.queued() == nil || !c.queued().Uninstall)
	})
	if staying == 0 {
		r.halted = nil // a halt ends when no cluster is left to protect
	}
	r.checkWaiting()
	if bad(r.status.LastGoodRevision) {
		r.t.Fatalf("a revision that has never been ready is called good\n%s", r.world)
	}
}

// rest fails unless the rollout stops writing and stops waiting.
func (r *referee) rest() {
	for end, quiet := r.now.Add(2*time.Hour), 0; quiet < 5; quiet++ {
		writes := r.writes
		r.pass()
		if wait := r.status.Waiting; wait != nil && wait.Reason == v1alpha1.ReasonWaitingForApproval {
			r.giveApproval(wait.Wave, wait.Revision)
			quiet = 0
		}
		if r.now = r.now.Add(max(r.recheckIn, 15*time.Second)); r.writes != writes || r.recheckIn != 0 {
			quiet = 0
		}
		if r.now.After(end) {
			r.t.Fatalf("it never comes to rest\n%s", r.world)
		}
	}
	if phase := r.status.Phase; phase == v1alpha1.RolloutProgressing || phase == v1alpha1.RolloutPaused || phase == v1alpha1.RolloutWaiting {
		r.t.Fatalf("it is stuck\n%s", r.world)
	}
}

func (r *referee) allArrived() {
	for _, c := range r.clusters {
		if c.deselected {
			r.must(!c.member(), "a deselected cluster is let go", c)
			continue
		}
		a := c.assignment()
		r.must(revision.TargetID(a.Target) == revision.TargetID(c.target(r.wish)) && a.Trial == nil && c.healthy(), "every cluster arrives at a good revision", c)
	}
	if r.status.Phase != v1alpha1.RolloutComplete || r.status.LastGoodRevision != r.wish && r.count((*cluster).healthy) > 0 {
		r.t.Fatalf("a good revision does not complete\n%s", r.world)
	}
}
