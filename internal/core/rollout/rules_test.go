package rollout_test

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// want checks the phase, and what the clusters run: a revision's first letter for each, or "-" for no add-on.
func (w *world) want(phase v1alpha1.RolloutPhase, letters string) {
	w.t.Helper()
	var got string
	for _, c := range w.clusters {
		if a := c.assignment(); a == nil {
			got += "-"
		} else {
			got += strings.TrimPrefix(a.Revision, "v1-")[:1]
		}
	}
	if got != letters || w.status.Phase != phase {
		w.t.Fatalf("want %s and %s, got %s and %s", letters, phase, got, w)
	}
}

func (w *world) wantLastGood(rev string) {
	w.t.Helper()
	if w.status.LastGoodRevision != rev {
		w.t.Fatalf("want %s as the last good revision: %s", rev, w)
	}
}

// change edits the set, and lets that time pass.
func (w *world) change(rev string, duration time.Duration) {
	w.wish = "v1-" + rev
	w.run(duration)
}

func (w *world) each(act func(*cluster), positions ...int) {
	for _, i := range positions {
		act(w.clusters[i])
	}
}

func slow(c *cluster)     { c.slow = true }
func fast(c *cluster)     { c.slow = false }
func deselect(c *cluster) { c.deselected = true }

const (
	complete    = v1alpha1.RolloutComplete
	progressing = v1alpha1.RolloutProgressing
	paused      = v1alpha1.RolloutPaused
	halted      = v1alpha1.RolloutHalted
	rolledBack  = v1alpha1.RolloutRolledBack
	long        = 30 * time.Minute
)

// runRules gives each rule eight clusters and the default policy. The first two are the wave "dev".
func runRules(t *testing.T, rules map[string]func(*world)) {
	for name, rule := range rules {
		t.Run(name, func(t *testing.T) {
			rule(newWorld(t, rollout.PolicyOf(&v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Name: "dev"}}}, nil), 0, 0, 1, 1, 1, 1, 1, 1))
		})
	}
}

func TestWaves(t *testing.T) {
	runRules(t, map[string]func(*world){
		"clusters that share an object go together, within their wave": func(w *world) {
			for i, group := range "ccbaabba" {
				w.clusters[i].group = string(group)
			}
			w.each(slow, 2, 3, 4, 5, 6, 7)
			w.change("good", time.Minute)
			w.want(progressing, "ggfggfff")
			w.each(fast, 3, 4)
			w.run(time.Minute)
			w.want(progressing, "gggggffg")
		},
		"one goes first, then its wave, then a quarter at a time": func(w *world) {
			w.each(slow, 0, 1, 2, 3, 4, 5)
			for i, letters := range []string{"gfffffff", "ggffffff", "ggggffff", "gggggfff"} {
				w.change("good", time.Minute)
				w.want(progressing, letters)
				w.wantLastGood("v1-first")
				w.each(fast, i)
			}
			w.each(fast, 4, 5)
			w.run(time.Minute)
			w.want(complete, "gggggggg")
			w.wantLastGood("v1-good")
		},
		"clusters that are applied again after a pause still try the change, in their order": func(w *world) {
			w.each(func(c *cluster) { c.reapplying = true }, 0, 1, 2, 3, 4, 5, 6, 7)
			w.change("crashing", time.Minute)
			w.want(progressing, "ffffffff")
			w.clusters[7].reapplying = false
			w.run(30 * time.Second)
			w.want(progressing, "ffffffff")
			w.each(func(c *cluster) { c.reapplying = false }, 0, 1, 2, 3, 4, 5, 6)
			w.run(long)
			w.want(halted, "cfffffff")
		},
		"a cluster that fails for a moment still tries the change": func(w *world) {
			w.each(func(c *cluster) { c.reapplying = true }, 0, 1, 2, 3, 4, 5, 6, 7)
			w.change("crashing", 20*time.Second)
			w.each(func(c *cluster) { c.reapplying, c.stumbling = false, true }, 0, 1, 2, 3, 4, 5, 6, 7)
			w.run(3 * time.Second)
			w.want(progressing, "ffffffff")
			w.each(func(c *cluster) { c.stumbling = false }, 0, 1, 2, 3, 4, 5, 6, 7)
			w.run(long)
			w.want(halted, "cfffffff")
		},
		"an agent that never finishes applying holds a change back for two minutes at most": func(w *world) {
			w.each(func(c *cluster) { c.reapplying = true }, 0, 1)
			w.each(slow, 2)
			w.change("good", 130*time.Second)
			w.want(progressing, "ffgfffff")
		},
		"a cluster passes only after the soak": func(w *world) {
			w.policy.Soak = 5 * time.Minute
			w.change("good", 5*time.Minute)
			w.want(progressing, "gfffffff")
			w.run(time.Minute)
			w.want(progressing, "ggffffff")
		},
		"a relabel is paced": func(w *world) {
			for _, c := range w.clusters {
				c.inputs, c.slow = "new", true
			}
			w.run(time.Minute)
			if w.status.Queued != 7 {
				w.t.Fatalf("want seven to wait: %s", w)
			}
		},
		"an offline cluster blocks nothing and catches up": func(w *world) {
			w.clusters[0].offline = true
			w.change("good", 2*time.Minute)
			w.want(complete, "fggggggg")
			w.wantLastGood("v1-good")
			w.clusters[0].offline = false
			w.run(time.Minute)
			w.want(complete, "gggggggg")
		},
		"unhealthy and unreachable clusters go last and cannot fail it": func(w *world) {
			w.clusters[0].sick, w.clusters[1].unreachable, w.clusters[1].slow, w.clusters[7].slow = true, true, true, true
			w.change("good", 2*time.Minute)
			w.want(progressing, "ffgggggg")
			w.each(fast, 7)
			w.run(long)
			w.want(complete, "gggggggg")
		},
		"a wave with no healthy cluster proves nothing": func(w *world) {
			w.policy.MaxInFlight, w.policy.Canary = intstr.FromString("100%"), false
			w.each(func(c *cluster) { c.offline = true }, 0, 1)
			w.change("invalid", long)
			w.want(halted, "ffifffff")
		},
		"a cluster that passed and then breaks holds the next wave, and then halts": func(w *world) {
			w.each(slow, 1)
			w.change("good", time.Minute)
			w.clusters[0].sick, w.clusters[1].slow = true, false
			w.run(time.Minute)
			w.want(progressing, "ggffffff")
			w.run(long)
			w.want(halted, "ggffffff")
		},
		"pausing the canary does not let the next one go": func(w *world) {
			w.change("crashing", time.Minute)
			w.clusters[0].paused = true
			w.run(long)
			w.want(paused, "cfffffff")
		},
		"a change that only paused clusters lack is not complete": func(w *world) {
			for _, c := range w.clusters {
				c.paused = true
			}
			w.change("good", long)
			w.want(paused, "ffffffff")
			w.clusters[7].paused = false
			w.run(time.Minute)
			if w.want(complete, "fffffffg"); w.status.Message != "to catch up later: c00, c01, c02, 4 more" {
				w.t.Fatalf("%s", w)
			}
		},
		"a cluster that Fleet holds is passed over, and catches up": func(w *world) {
			w.each(func(c *cluster) { c.held = true }, 0, 1, 2, 3, 4, 5, 6, 7)
			w.change("good", long)
			w.want(paused, "ffffffff")
			w.each(func(c *cluster) { c.held = false }, 1, 2, 3, 4, 5, 6, 7)
			w.run(long)
			w.want(complete, "fggggggg")
			w.clusters[0].held = false
			w.run(time.Minute)
			w.want(complete, "gggggggg")
		},
		"the first wave goes first when a window opens for all": func(w *world) {
			w.each(func(c *cluster) { c.held = true }, 0, 1, 2, 3, 4, 5, 6, 7)
			w.change("crashing", long)
			w.clusters[7].held = false
			w.run(10 * time.Second)
			w.each(func(c *cluster) { c.held = false }, 0, 1, 2, 3, 4, 5, 6)
			w.run(long)
			w.want(halted, "cfffffff")
		},
		"a revert does not wait for Fleet's hold to end": func(w *world) {
			w.change("crashing", time.Minute)
			w.clusters[0].held = true
			w.change("first", time.Minute)
			w.want(complete, "ffffffff")
		},
		"nor does an undo": func(w *world) {
			w.change("crashing", time.Minute)
			w.clusters[0].held = true
			w.run(time.Minute)
			w.undo()
			w.run(time.Minute)
			w.want(rolledBack, "ffffffff")
		},
		"an uninstall is called off on a cluster that Fleet holds": func(w *world) {
			c := w.clusters[0]
			w.removal = v1alpha1.RemovalUninstall
			w.run(time.Minute)
			c.slow, c.deselected = true, true
			w.run(2 * time.Minute)
			c.held = true
			w.run(time.Minute)
			w.removal = v1alpha1.RemovalKeep
			if w.run(time.Minute); c.assignment().Removal != v1alpha1.RemovalKept {
				w.t.Fatalf("%s", w)
			}
		},
		"a hold admits nobody": func(w *world) {
			w.hold = true
			w.change("good", long)
			w.want(paused, "ffffffff")
			w.resume()
			w.run(2 * time.Minute)
			w.want(complete, "gggggggg")
		},
		"a manager that was down does not time out a stale status": func(w *world) {
			w.each(slow, 0)
			w.change("good", time.Minute)
			w.each(fast, 0)
			w.now = w.now.Add(time.Hour)
			w.started = w.now
			w.run(2 * time.Minute)
			w.want(complete, "gggggggg")
		},
	})
}

func TestUninstall(t *testing.T) {
	leave := func(w *world, positions ...int) {
		w.removal = v1alpha1.RemovalUninstall
		w.pass()
		w.each(deselect, positions...)
		w.pass()
	}
	runRules(t, map[string]func(*world){
		"Keep is the default": func(w *world) {
			w.each(deselect, 0)
			w.run(long)
			w.want(complete, "ffffffff")
		},
		"it waits for another set, and then goes wave by wave": func(w *world) {
			w.each(slow, 1)
			leave(w, 0, 1, 2, 3)
			w.run(rollout.UninstallDelay)
			w.want(progressing, "ffffffff")
			w.run(time.Minute)
			w.want(progressing, "-fffffff")
			w.each(fast, 1)
			w.run(time.Minute)
			w.want(complete, "----ffff")
		},
		"Keep calls off one that has not begun": func(w *world) {
			leave(w, 0)
			w.removal = v1alpha1.RemovalKeep
			w.run(long)
			w.want(complete, "ffffffff")
		},
		"a status from before the selector was mended does not count": func(w *world) {
			leave(w, 0)
			w.clusters[0].deselected, w.now = false, w.now.Add(time.Hour)
			w.pace(8)
			if w.clusters[0].assignment().Removal != "" {
				w.t.Fatalf("it is being uninstalled: %s", w)
			}
		},
		"an unreachable cluster is left for later": func(w *world) {
			w.clusters[0].unreachable = true
			leave(w, 0, 2)
			w.run(long)
			w.want(complete, "ff-fffff")
		},
	})
}
