package rollout_test

import (
	"strings"
	"testing"
	"time"
)

func TestHalt(t *testing.T) {
	runRules(t, map[string]func(*world){
		"an error halts soon, and names the cluster and cause": func(w *world) {
			w.change("invalid", time.Minute)
			w.want(halted, "ifffffff")
			if !strings.HasPrefix(w.status.Message, "c00 failed: it is Failed;") {
				w.t.Fatalf("%s", w)
			}
		},
		"unreadiness halts at the timeout": func(w *world) {
			w.change("crashing", 14*time.Minute)
			w.want(progressing, "cfffffff")
			w.run(2 * time.Minute)
			w.want(halted, "cfffffff")
		},
		"a repository that is down only delays": func(w *world) {
			w.clusters[0].cutOff = true
			w.change("good", 14*time.Minute)
			w.want(progressing, "gfffffff")
			w.clusters[0].cutOff = false
			w.run(long)
			w.want(complete, "gggggggg")
		},
		"a repository that stays down halts at the timeout": func(w *world) {
			w.clusters[0].cutOff = true
			w.change("good", 16*time.Minute)
			w.want(halted, "gfffffff")
		},
		"a new cluster gets the last good revision": func(w *world) {
			w.change("invalid", time.Minute)
			w.add(0)
			w.run(long)
			w.want(halted, "iffffffff")
		},
		"a revert does not wait, even when held": func(w *world) {
			w.change("invalid", time.Minute)
			w.hold = true
			w.change("first", time.Minute)
			w.want(complete, "ffffffff")
		},
		"a fix goes to the failed cluster first": func(w *world) {
			w.clusters[0].offline = true
			w.change("invalid", time.Minute)
			w.clusters[0].offline, w.clusters[1].slow = false, true
			w.change("good", time.Minute)
			w.want(progressing, "fgffffff")
		},
		"a failed cluster that is paused does not hold up a fix": func(w *world) {
			w.change("invalid", time.Minute)
			w.clusters[0].paused = true
			w.run(time.Minute)
			w.want(halted, "ifffffff")
			w.change("good", 2*time.Minute)
			w.want(complete, "iggggggg")
		},
		"recreating the failed cluster does not lift it": func(w *world) {
			w.change("invalid", time.Minute)
			*w.clusters[0] = cluster{name: "c00", minor: "1.33"}
			w.reconcile(w.clusters[0], false)
			w.run(long)
			w.want(halted, "ffffffff")
		},
		"deleting every cluster does not make the change good": func(w *world) {
			w.change("invalid", time.Minute)
			w.clusters = nil
			w.run(long)
			w.wantLastGood("v1-first")
		},
		"a new set's revision is not good once it fails": func(w *world) {
			w.status.LastGoodRevision = "v1-invalid"
			w.change("invalid", time.Minute)
			w.want(halted, "ifffffff")
			w.wantLastGood("v1-first")
		},
		"resume goes on to the next cluster only": func(w *world) {
			w.change("invalid", time.Minute)
			w.resume()
			w.run(long)
			w.want(halted, "iiffffff")
		},
	})
}

func TestRollback(t *testing.T) {
	// failsOnFourth breaks one cluster just as its turn comes.
	failsOnFourth := func(w *world, rev string) {
		w.policy.Rollback = true
		w.each(slow, 3, 4)
		w.change(rev, 2*time.Minute)
		w.clusters[3].sick = true
		w.run(long)
		w.each(fast, 3, 4)
		w.clusters[3].sick = false
		w.run(time.Minute)
	}
	runRules(t, map[string]func(*world){
		"every touched cluster goes back, once": func(w *world) {
			failsOnFourth(w, "good")
			writes := w.writes
			w.run(long)
			w.want(rolledBack, "ffffffff")
			if w.writes != writes {
				w.t.Fatalf("it keeps writing: %s", w)
			}
			w.resume()
			w.run(2 * time.Minute)
			w.want(complete, "gggggggg")
		},
		"an old failure on a cluster that is unpaused does not take a newer revision back": func(w *world) {
			w.change("invalid", time.Minute)
			w.clusters[0].paused, w.policy.Rollback = true, true
			w.each(slow, 2, 3)
			w.change("good", 3*time.Minute)
			w.clusters[0].paused = false
			w.pass()
			w.want(progressing, "igggffff")
		},
		"it skips a revision that never finished": func(w *world) {
			w.each(slow, 2, 3)
			w.change("good", time.Minute)
			w.policy.Rollback = true
			w.change("invalid", time.Minute)
			w.each(fast, 2, 3)
			w.run(time.Minute)
			w.want(rolledBack, "ffffffff")
		},
		"it stops at a revision that is good while a sick cluster still catches up": func(w *world) {
			w.policy.Rollback, w.clusters[7].sick = true, true
			w.change("good", 2*time.Minute)
			w.wantLastGood("v1-good")
			w.change("invalid", 2*time.Minute)
			w.want(rolledBack, "gggggggg")
		},
		"a Kubernetes upgrade does not try the change again": func(w *world) {
			w.policy.Rollback = true
			w.change("invalid", time.Minute)
			writes := w.writes
			w.clusters[0].minor = "1.34"
			w.run(long)
			if w.want(rolledBack, "ffffffff"); w.writes != writes || w.clusters[0].assignment().Kubernetes != "1.34" {
				w.t.Fatalf("want a move with the minor and nothing else: %s", w)
			}
		},
		"a late cluster's failure leaves the revision good": func(w *world) {
			w.policy.Rollback, w.clusters[7].offline = true, true
			w.change("good", 2*time.Minute)
			w.clusters[7].offline, w.clusters[7].slow = false, true
			w.clusters[7].status.Health = "Ready"
			w.run(long)
			w.want(rolledBack, "gggggggf")
			w.wantLastGood("v1-good")
		},
	})
}

func TestUndo(t *testing.T) {
	undo := func(w *world, want bool) {
		if w.undo() != want {
			w.t.Fatalf("want Undo to say %t: %s", want, w)
		}
	}
	runRules(t, map[string]func(*world){
		"a first install cannot be undone": func(w *world) { undo(w, false) },
		"a halted rollout": func(w *world) {
			w.change("invalid", time.Minute)
			undo(w, true)
			w.run(time.Minute)
			w.want(rolledBack, "ffffffff")
			undo(w, false)
		},
		"a running rollout, and not the one before it": func(w *world) {
			w.change("good", 2*time.Minute)
			w.each(slow, 1)
			w.change("newer", time.Minute)
			undo(w, true)
			w.run(time.Minute)
			w.want(rolledBack, "gggggggg")
		},
		"a finished rollout goes back at its pace, from one write": func(w *world) {
			w.change("good", 2*time.Minute)
			w.each(slow, 0, 1)
			undo(w, true)
			w.run(time.Minute)
			w.want(rolledBack, "ffgggggg")
			w.wantLastGood("v1-first")
			w.remove(w.clusters[0])
			w.each(fast, 0)
			w.run(time.Minute)
			w.want(rolledBack, "fffffff")
			w.change("first", time.Minute)
			w.want(complete, "fffffff")
		},
		"a resume in the same second does not forgive it": func(w *world) {
			w.change("good", 2*time.Minute)
			w.resumedAt = w.now
			undo(w, true)
			w.run(2 * time.Minute)
			w.want(rolledBack, "ffffffff")
		},
	})
}
