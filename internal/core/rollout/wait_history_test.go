package rollout_test

import (
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

func TestWhatHappensDuringAnApproval(t *testing.T) {
	for name, run := range map[string]func(*world){
		"a new cluster goes as far as its wave": func(w *world) {
			w.add(0)
			w.add(2)
			w.run(time.Minute)
			w.wantWait(forApproval, "prod", "nfffnf")
		},
		"a cluster that moves to an earlier wave goes, and one that moves to a later one does not": func(w *world) {
			w.clusters[1].wave, w.clusters[3].wave = 0, 1
			w.run(time.Minute)
			w.wantWait(forApproval, "prod", "nnff")
		},
		"it holds when the set comes back to its revision": func(w *world) {
			w.grant(v1alpha1.ApprovedAnnotation, rollout.Grant{Wave: "prod", Revision: "v1-next"})
			w.change("later", long)
			w.wantWait(forApproval, "prod", "lfff")
			w.change("next", long)
			w.want(complete, "nnnn")
		},
		"one of an uninstall is for those that were queued by its time": func(w *world) {
			w.removal = v1alpha1.RemovalUninstall
			w.approve("prod", "v1-next")
			for i, letters := range []string{"nnnn", "n-nn"} {
				w.each(deselect, i+1)
				w.run(long)
				w.wantWait(forApproval, "prod", letters)
				w.grant(v1alpha1.ApprovedAnnotation, rollout.Grant{Wave: "prod", Revision: rollout.Uninstall, Until: w.now})
				w.run(time.Minute)
			}
			w.want(complete, "n--n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := staged(t, manual, 0, 1, 1, 2)
			w.change("next", long)
			run(w)
		})
	}
}

func TestASkipEndsWhenTheSetMovesOn(t *testing.T) {
	w := staged(t, windowed, 0, 1)
	w.change("next", time.Minute)
	w.grant(v1alpha1.SkipWindowsAnnotation, rollout.Grant{Revision: "v1-next", Until: w.now})
	w.run(time.Minute)
	w.at(10)
	w.change("later", 2*time.Hour)
	w.want(complete, "ll")
	w.change("next", long)
	w.wantWait(forTime, "prod", "nl")
}

// The first cluster is the one that carries a request to undo.
func TestUndoWhileAClustersOwnChangeWaits(t *testing.T) {
	inputs := func(c *cluster) { c.inputs = "x" }
	for name, test := range map[string]struct {
		waves      []int
		edit       func(*cluster)
		back, then string
	}{
		"new inputs":           {[]int{1, 1}, inputs, "ff", "nn"},
		"on the only cluster":  {[]int{1}, inputs, "f", "n"},
		"a rotated Secret":     {[]int{1, 1}, func(c *cluster) { c.token = "rotated" }, "ff", "nn"},
		"the end of its match": {[]int{1, 1}, deselect, "ff", "-n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := staged(t, windowed, test.waves...)
			w.removal = v1alpha1.RemovalUninstall
			w.at(10)
			w.change("next", 2*time.Hour)
			test.edit(w.clusters[0])
			if w.run(time.Minute); w.status.Phase != waiting || !w.undo() {
				t.Fatalf("%s", w)
			}
			w.run(time.Minute)
			w.want(rolledBack, test.back)
			w.at(10)
			w.run(time.Minute)
			w.want(rolledBack, test.back)
			w.resume()
			w.run(long)
			w.want(complete, test.then)
		})
	}
}

func TestAClusterThatPassedFailsWhileItsOwnChangeWaits(t *testing.T) {
	w := staged(t, manual, 0, 1)
	w.policy.Waves[0].Windows = atTen
	w.at(10)
	w.change("next", 2*time.Hour)
	w.clusters[0].inputs = "x"
	w.run(time.Minute)
	w.clusters[0].sick = true
	w.approve("prod", "v1-next")
	w.run(2 * long)
	w.want(halted, "nf")
}
