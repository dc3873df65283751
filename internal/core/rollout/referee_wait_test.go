package rollout_test

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// This file has the referee's rules for approvals, windows and a wave's own pace. It reads neither the annotations nor the schedules.

// A wave's windows are open in the first two minutes of each five, and the set's in the last two.
var (
	waveWindows = []v1alpha1.Window{window("*/5 * * * *", 2*time.Minute, "")}
	setWindows  = []v1alpha1.Window{window("3-58/5 * * * *", 2*time.Minute, "Asia/Kolkata")}
)

func drawWaves(t *rapid.T, policy *rollout.Policy) {
	if !rapid.Bool().Draw(t, "gated") {
		return
	}
	policy.Windows = rapid.SampledFrom([][]v1alpha1.Window{nil, setWindows}).Draw(t, "windows")
	for i := range policy.Waves {
		wave := &policy.Waves[i]
		wave.Approval = rapid.SampledFrom([]v1alpha1.Approval{v1alpha1.ApprovalManual, v1alpha1.ApprovalAutomatic}).Draw(t, "approval")
		wave.Windows = rapid.SampledFrom([][]v1alpha1.Window{nil, waveWindows, {}}).Draw(t, "its windows")
		if rapid.Bool().Draw(t, "its own pace") {
			wave.MaxInFlight, wave.Soak = new(intstr.FromString("50%")), &metav1.Duration{Duration: 20 * time.Second}
		}
	}
}

// given is what the user has granted.
type given struct {
	// approved and uninstalls are by wave.
	approved   [3]string
	uninstalls [3]bool
	skips      []rollout.Grant
	lastGood   string
}

func (r *referee) giveApproval(name, rev string) {
	wave := slices.IndexFunc(r.policy.Waves, func(w v1alpha1.Wave) bool { return w.Name == name })
	if rev == rollout.Uninstall {
		r.uninstalls[wave] = true
	} else if r.approved[wave] != rev {
		r.approved[wave], r.uninstalls[wave] = rev, false
	}
	r.grant(v1alpha1.ApprovedAnnotation, rollout.Grant{Wave: name, Revision: rev})
}

func grants(r *referee) map[string]func(*rapid.T) {
	drawRevision := func(t *rapid.T) string {
		return rapid.SampledFrom([]string{r.wish, r.wish, "v1-first", rollout.Uninstall}).Draw(t, "revision")
	}
	return map[string]func(*rapid.T){
		"approve": func(t *rapid.T) {
			r.giveApproval(rapid.SampledFrom(r.policy.Waves).Draw(t, "wave").Name, drawRevision(t))
		},
		"approve what waits": func(*rapid.T) {
			if wait := r.status.Waiting; wait != nil && wait.Reason == v1alpha1.ReasonWaitingForApproval {
				r.giveApproval(wait.Wave, wait.Revision)
			}
		},
		"move to another wave": func(t *rapid.T) {
			if len(r.clusters) > 0 {
				r.clusters[rapid.IntRange(0, len(r.clusters)-1).Draw(t, "cluster")].wave = rapid.IntRange(0, 2).Draw(t, "wave")
			}
		},
		"skip the windows": func(t *rapid.T) {
			skip := rollout.Grant{Revision: drawRevision(t), Until: r.now}
			r.skips = append(r.skips, skip)
			r.grant(v1alpha1.SkipWindowsAnnotation, skip)
		},
	}
}

func (w *world) own(c *cluster) v1alpha1.Wave {
	if c.wave < len(w.policy.Waves) {
		return w.policy.Waves[c.wave]
	}
	return v1alpha1.Wave{}
}

func (w *world) limit(c *cluster) int {
	if w.own(c).MaxInFlight != nil {
		return max(w.count(func(other *cluster) bool { return other.wave == c.wave })/2, 1)
	}
	return w.policy.Limit(w.count(func(*cluster) bool { return true }))
}

func (w *world) gated() bool { return w.policy.Waves[0].Approval != "" }

func (w *world) open(c *cluster, at time.Time) bool {
	if own := w.own(c).Windows; own != nil {
		return len(own) == 0 || at.Minute()%5 < 2
	}
	return w.policy.Windows == nil || at.Minute()%5 >= 3
}

func (r *referee) lacksApproval(c *cluster) bool {
	a := c.assignment()
	return r.own(c).Approval == v1alpha1.ApprovalManual && a.Installed && a.Removal == "" && !c.deselected && a.Revision != r.wish && r.approved[c.wave] != r.wish
}

// reverts reports whether a write takes a cluster back from a rollout that did not finish.
func reverts(before *v1alpha1.Assignment, next v1alpha1.Assignment) bool {
	return next.Removal == "" && before.Trial != nil && before.Previous != nil && revision.TargetID(*before.Previous) == revision.TargetID(next.Target)
}

// checkGate is called for each start of a change or an uninstall.
func (r *referee) checkGate(c *cluster, next v1alpha1.Assignment) {
	before, rev := c.assignment(), next.Revision
	if reverts(before, next) || !before.Installed && next.Removal == "" {
		return
	}
	if next.Removal != "" {
		rev = rollout.Uninstall
	}
	if r.own(c).Approval == v1alpha1.ApprovalManual {
		r.must(rev == before.Revision || rev == r.approved[c.wave] || rev == rollout.Uninstall && r.uninstalls[c.wave], "a Manual wave takes only what is approved for it", c)
	}
	// The trial may have failed in this very pass, and then the cluster is not healthy.
	mends := before.Trial != nil && (before.Trial.Result == v1alpha1.TrialFailed || before.Trial.Result == "" && !before.Trial.UnhealthyBefore && !c.healthy())
	skipped := slices.ContainsFunc(r.skips, func(skip rollout.Grant) bool {
		if next.Revision != before.Revision {
			return skip.Revision == rev && !r.status.ChangedAt.After(skip.Until)
		}
		return skip.Revision == rev && !c.queued().Since.After(skip.Until)
	})
	r.must(r.open(c, r.now) || mends || skipped, "a change starts only in a window", c)
	r.must(mends || r.status.LastGoodRevision == r.wish || r.count(func(other *cluster) bool {
		return other.wave < c.wave && r.lacksApproval(other) && other.assignment().Trial == nil && (other.queued() == nil || !other.queued().Uninstall)
	}) == 0, "no wave overtakes one that lacks its approval", c)
}

// checkWaiting holds the set's status to the world.
func (r *referee) checkWaiting() {
	was := r.lastGood
	if r.lastGood = r.status.LastGoodRevision; was != "" && was != r.wish && r.lastGood == r.wish {
		for _, c := range r.clusters {
			r.must(!c.member() || !r.lacksApproval(c) || c.assignment().Trial != nil || c.queued() != nil && c.queued().Uninstall, "new clusters get no revision that lacks an approval", c)
		}
	}
	wait := r.status.Waiting
	if (wait != nil) != (r.status.Phase == v1alpha1.RolloutWaiting) || wait != nil && r.status.Failure != nil {
		r.t.Fatalf("its phase and its wait disagree\n%s", r.world)
	}
	// The pass that starts an undo leaves the status as it was, and its write brings the next.
	undoing := r.undoRequest != nil && (r.status.Undo == nil || r.undoRequest.At.After(r.status.Undo.AnsweredAt.Time))
	if wait == nil || wait.Reason != v1alpha1.ReasonWaitingForWindow || undoing {
		return
	}
	c := r.clusters[slices.IndexFunc(r.clusters, func(c *cluster) bool { return r.policy.WaveName(c.wave) == wait.Wave })]
	opens := r.now
	for !r.open(c, opens) {
		opens = opens.Truncate(time.Minute).Add(time.Minute)
	}
	r.must(opens.After(r.now) && wait.OpensAt.Time.Equal(opens), "status says when a closed window opens", c)
	r.must(r.recheckIn > 0 && !r.now.Add(r.recheckIn).After(opens), "the rollout wakes when the window opens", c)
}
