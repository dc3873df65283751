package rollout_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

const (
	waiting              = v1alpha1.RolloutWaiting
	forApproval, forTime = v1alpha1.ReasonWaitingForApproval, v1alpha1.ReasonWaitingForWindow
)

// The world's clock starts at midnight.
var atTen = []v1alpha1.Window{window("0 10 * * *", time.Hour, "")}

// staged has the waves dev and prod, and then the rest. One cluster changes at a time.
func staged(t *testing.T, prod v1alpha1.Wave, waves ...int) *world {
	policy := rollout.PolicyOf(&v1alpha1.Rollout{MaxInFlight: new(intstr.FromInt(1))}, nil)
	prod.Name = "prod"
	policy.Waves = []v1alpha1.Wave{{Name: "dev"}, prod}
	return newWorld(t, policy, waves...)
}

var manual, windowed = v1alpha1.Wave{Approval: v1alpha1.ApprovalManual}, v1alpha1.Wave{Windows: atTen}

func (w *world) grant(annotation string, g rollout.Grant) {
	if g.Addon = addon; w.annotations == nil {
		w.annotations = map[string]string{}
	}
	w.annotations[annotation] = rollout.WithGrant(w.annotations[annotation], g)
}

func (w *world) approve(wave, rev string) {
	w.grant(v1alpha1.ApprovedAnnotation, rollout.Grant{Wave: wave, Revision: rev})
	w.run(time.Minute)
}

func (w *world) wantWait(reason, wave, letters string) {
	w.t.Helper()
	if w.want(waiting, letters); w.status.Waiting.Reason != reason || w.status.Waiting.Wave != wave {
		w.t.Fatalf("want %s in wave %s: %s", reason, wave, w)
	}
}

// at sets the clock to the next time that it shows an hour.
func (w *world) at(hour int) {
	for w.now = w.now.Truncate(time.Hour).Add(time.Hour); w.now.Hour() != hour; {
		w.now = w.now.Add(time.Hour)
	}
}

func TestApprovals(t *testing.T) {
	for name, run := range map[string]func(*world){
		"it is for one revision and one wave": func(w *world) {
			w.change("next", long)
			w.approve("prod", "v1-other")
			w.approve("dev", "v1-next")
			w.wantWait(forApproval, "prod", "nfff")
			if want := `"fitout rollout approve sets/set --addon cni --wave prod --revision v1-next"`; !strings.HasSuffix(w.status.Message, want) || w.status.Waiting.Clusters != 2 {
				w.t.Fatalf("want %s: %s", want, w)
			}
			w.approve("prod", "v1-next")
			w.want(complete, "nnnn")
			w.change("later", long)
			w.wantWait(forApproval, "prod", "lnnn")
		},
		"waiting runs no clock, and new clusters get the old revision": func(w *world) {
			w.change("next", time.Minute)
			writes := w.writes
			w.at(0)
			if w.pass(); w.writes != writes || w.recheckIn != 0 {
				w.t.Fatalf("%d writes, and a recheck in %s", w.writes-writes, w.recheckIn)
			}
			w.add(1)
			w.run(long)
			w.wantWait(forApproval, "prod", "nffff")
			w.wantLastGood("v1-first")
		},
		"given ahead, it does not jump the queue": func(w *world) {
			w.approve("prod", "v1-crashing")
			w.change("crashing", long)
			w.want(halted, "cfff")
		},
		"a wave that cannot take the change still needs it": func(w *world) {
			w.clusters[1].offline, w.clusters[2].paused = true, true
			w.change("next", long)
			w.wantWait(forApproval, "prod", "nfff")
			w.wantLastGood("v1-first")
			w.approve("prod", "v1-next")
			w.want(complete, "nffn")
			w.clusters[1].offline, w.clusters[2].paused = false, false
			w.run(long)
			w.want(complete, "nnnn")
		},
		"an unhealthy cluster needs it too, and an earlier one does not wait for it": func(w *world) {
			w.add(0)
			w.run(time.Minute)
			w.each(func(c *cluster) { c.sick = true }, 0, 1)
			w.run(time.Minute)
			w.change("next", long)
			w.wantWait(forApproval, "prod", "nfffn")
		},
		"a cluster's own inputs need none": func(w *world) {
			w.clusters[1].inputs, w.clusters[2].token = "x", "rotated"
			w.run(time.Minute)
			if w.want(complete, "ffff"); w.clusters[1].assignment().Inputs != "x" || w.clusters[2].assignment().Sources != "rotated" {
				w.t.Fatalf("%s", w)
			}
		},
		"a revert of a finished rollout needs its own": func(w *world) {
			w.approve("prod", "v1-next")
			w.change("next", long)
			w.change("first", long)
			w.wantWait(forApproval, "prod", "fnnn")
		},
		"a revert of an unfinished one needs none": func(w *world) {
			w.clusters[2].slow = true
			w.approve("prod", "v1-next")
			w.change("next", time.Minute)
			w.want(progressing, "nnnf")
			w.clusters[2].slow = false
			w.change("first", long)
			w.want(complete, "ffff")
		},
		"a fix needs its own, and then goes first": func(w *world) {
			w.clusters[1].slow = true
			w.approve("prod", "v1-next")
			w.change("next", long)
			w.want(halted, "nnff")
			w.clusters[0].slow = true
			w.change("mended", time.Minute)
			w.wantWait(forApproval, "prod", "mnff")
			w.each(fast, 0, 1)
			w.approve("prod", "v1-mended")
			w.want(complete, "mmmm")
		},
		"an uninstall needs one": func(w *world) {
			w.removal = v1alpha1.RemovalUninstall
			w.approve("prod", "v1-first")
			w.each(deselect, 0, 1, 2, 3)
			w.run(long)
			w.wantWait(forApproval, "prod", "-fff")
			w.approve("prod", rollout.Uninstall)
			w.want(complete, "----")
		},
	} {
		t.Run(name, func(t *testing.T) { run(staged(t, manual, 0, 1, 1, 2)) })
	}
}

func TestWindows(t *testing.T) {
	skip := func(w *world, rev string) {
		g := rollout.Grant{Revision: rev}
		if rev == w.wish {
			g.Until = w.now // one that is given ahead, in Git, has no time
		}
		w.grant(v1alpha1.SkipWindowsAnnotation, g)
		w.run(time.Minute)
	}
	for name, run := range map[string]func(*world){
		"the rollout sleeps until it opens": func(w *world) {
			w.change("next", long)
			w.wantWait(forTime, "prod", "nfff")
			w.wantLastGood("v1-first")
			if w.pass(); w.status.Waiting.OpensAt.Hour() != 10 || !w.now.Add(w.recheckIn).Equal(w.status.Waiting.OpensAt.Time) {
				w.t.Fatalf("it wakes in %s: %s", w.recheckIn, w)
			}
			w.now = w.now.Add(w.recheckIn)
			w.run(time.Minute)
			w.want(complete, "nnnn")
		},
		"a change that began finishes, and the next cluster waits": func(w *world) {
			w.clusters[1].slow = true
			w.change("next", time.Minute)
			w.at(10)
			w.now = w.now.Add(59 * time.Minute)
			w.run(5 * time.Minute)
			w.want(progressing, "nnff")
			w.clusters[1].slow = false
			w.run(long)
			w.wantWait(forTime, "prod", "nnff")
		},
		"a wave's own win, and an empty list is any time": func(w *world) {
			w.policy.Windows, w.policy.Waves[0].Windows = []v1alpha1.Window{window("0 5 * * *", time.Hour, "")}, []v1alpha1.Window{}
			w.change("next", long)
			w.at(5)
			w.run(time.Minute)
			w.wantWait(forTime, "prod", "nfff")
			w.at(10)
			w.run(time.Minute)
			w.wantWait(forTime, "rest", "nnnf")
		},
		"a first install and a move with Kubernetes do not wait": func(w *world) {
			w.add(1)
			w.clusters[1].minor = "1.34"
			w.run(time.Minute)
			if w.want(complete, "fffff"); w.clusters[1].assignment().Kubernetes != "1.34" {
				w.t.Fatalf("%s", w)
			}
		},
		"a rollback does not wait": func(w *world) {
			w.at(10)
			w.change("next", time.Minute)
			w.at(12)
			w.undo()
			w.run(time.Minute)
			w.want(rolledBack, "ffff")
		},
		"the fix of a failed cluster does not wait, and the others do": func(w *world) {
			w.at(10)
			w.clusters[2].slow = true
			w.change("next", 2*time.Hour)
			w.want(halted, "nnnf")
			w.clusters[2].slow = false
			w.change("mended", long)
			w.wantWait(forTime, "prod", "mnmf")
		},
		"a revert of an unfinished rollout does not wait": func(w *world) {
			w.at(10)
			w.clusters[2].slow = true
			w.change("next", 2*time.Hour)
			w.clusters[2].slow = false
			w.change("first", long)
			w.want(complete, "ffff")
		},
		"a cluster that is only soaking or unhealthy is no excuse": func(w *world) {
			w.policy.Waves[1].Soak, w.policy.Waves[1].Timeout = &metav1.Duration{Duration: 3 * time.Hour}, &metav1.Duration{Duration: time.Minute}
			w.policy.MaxInFlight, w.clusters[2].sick = intstr.FromInt(2), true
			w.at(10)
			w.change("next", 2*time.Hour)
			w.change("later", long)
			w.wantWait(forTime, "prod", "lnff")
		},
		"a straggler waits for the next, and does not stand in the way of undo": func(w *world) {
			w.clusters[1].offline = true
			w.at(10)
			w.change("next", 2*time.Hour)
			w.want(complete, "nfnn")
			w.clusters[1].offline = false
			w.run(long)
			w.wantWait(forTime, "prod", "nfnn")
			w.wantLastGood("v1-next")
			w.undo()
			w.run(time.Minute)
			w.want(rolledBack, "ffff")
		},
		"a skip is for one revision": func(w *world) {
			skip(w, "v1-next")
			w.change("next", long)
			w.want(complete, "nnnn")
			w.change("later", long)
			w.wantWait(forTime, "prod", "lnnn")
		},
		"and for the own changes that were queued by then": func(w *world) {
			for _, token := range []string{"second", "third"} {
				w.clusters[1].token = token
				w.run(time.Minute)
				w.wantWait(forTime, "prod", "ffff")
				skip(w, "v1-first")
				w.want(complete, "ffff")
			}
		},
		"a skip is no approval": func(w *world) {
			w.policy.Waves[1].Approval = v1alpha1.ApprovalManual
			skip(w, "v1-next")
			w.change("next", long)
			w.wantWait(forApproval, "prod", "nfff")
		},
		"an uninstall waits": func(w *world) {
			w.removal = v1alpha1.RemovalUninstall
			w.pass()
			w.each(deselect, 0, 1)
			w.run(long)
			w.wantWait(forTime, "prod", "-fff")
		},
		"a mistake holds every wave, but no first install": func(w *world) {
			w.policy.Waves[1].Windows = []v1alpha1.Window{window("0 10 * * *", time.Hour, "Mars/Olympus")}
			w.add(0)
			skip(w, "v1-next")
			w.change("next", long)
			w.wantWait(v1alpha1.ReasonInvalidWindow, "dev", "fffff")
		},
	} {
		t.Run(name, func(t *testing.T) { run(staged(t, windowed, 0, 1, 1, 2)) })
	}
}

func TestAWavesOwnPace(t *testing.T) {
	w := staged(t, v1alpha1.Wave{MaxInFlight: new(intstr.FromString("50%")), Timeout: &metav1.Duration{Duration: time.Hour}}, 0, 0, 0, 0, 1, 1, 1, 1)
	w.each(slow, 0, 4, 5, 6, 7)
	w.change("next", time.Minute)
	w.want(progressing, "nfffffff")
	w.each(fast, 0)
	w.run(long)
	w.want(progressing, "nnnnnnff")
	w.run(long + time.Minute)
	w.want(halted, "nnnnnnff")
}

func TestOverridesThatNeedApproval(t *testing.T) {
	set := &v1alpha1.AddonSet{Spec: v1alpha1.AddonSetSpec{Rollout: &v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Name: "it's prod", Approval: v1alpha1.ApprovalManual}}}}}
	running := v1alpha1.Assignment{Name: addon, Set: "sets/set", Installed: true, Target: v1alpha1.Target{Revision: "v1-a-1", Version: "2", Pinned: true}}
	for name, test := range map[string]struct {
		to   v1alpha1.Target
		want bool
	}{
		"own inputs, after another cluster's override changed": {v1alpha1.Target{Revision: "v1-a-2", Version: "2", Pinned: true, Inputs: "x"}, false},
		"an override of its revision comes to match":           {v1alpha1.Target{Revision: "v1-a-1", Version: "2", Pinned: true, Overrides: []string{"{}"}}, false},
		"a new override":    {v1alpha1.Target{Revision: "v1-a-2", Version: "2", Pinned: true, Overrides: []string{"{}"}}, true},
		"a new pin":         {v1alpha1.Target{Revision: "v1-a-2", Version: "3", Pinned: true}, true},
		"the end of a pin":  {v1alpha1.Target{Revision: "v1-a", Version: "3"}, true},
		"a new patch on it": {v1alpha1.Target{Revision: "v1-a-2", Version: "2", Pinned: true, Patches: []v1alpha1.Patch{{Patch: "[]"}}}, true},
	} {
		waitOf := func() rollout.Wait {
			return rollout.WaitOf(set, nil, running, v1alpha1.QueuedChange{Target: &test.to}, true, time.Now())
		}
		set.Annotations = nil
		wait := waitOf()
		if wait.Approval != test.want || !strings.Contains(wait.Command(), `--wave 'it'\''s prod' `) {
			t.Errorf("%s: %+v, %s", name, wait, wait.Command())
		}
		if set.Annotations = map[string]string{v1alpha1.ApprovedAnnotation: "junk,\n  " + wait.Item() + "\n"}; waitOf().Holds() {
			t.Errorf("%s: %s does not approve it", name, wait.Item())
		}
	}
}
