package rollout_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

func TestOnlyWhatWasReadyIsGood(t *testing.T) {
	const installing = v1alpha1.RolloutInstalling
	// anew is a new set with two new clusters.
	anew := func(w *world, rev string) {
		w.clusters, w.status = nil, v1alpha1.EntryStatus{Name: addon}
		w.add(0)
		w.add(0)
		w.change(rev, long)
	}
	says := func(w *world, text string) {
		if !strings.Contains(w.status.Message, text) {
			w.t.Fatalf("want %q: %s", text, w)
		}
	}
	runRules(t, map[string]func(*world){
		"a first install fails, and is mended": func(w *world) {
			w.policy.Rollback = true
			anew(w, "invalid")
			w.want(installing, "ii")
			w.wantLastGood("")
			says(w, "the first install fails on c08, c09: it is Failed")
			if w.undo() {
				w.t.Fatalf("there is nothing to go back to: %s", w)
			}
			w.change("good", time.Minute)
			w.want(complete, "gg")
			w.wantLastGood("v1-good")
		},
		"an earlier fitout called it good": func(w *world) {
			anew(w, "invalid")
			w.status.Phase, w.status.LastGoodRevision = complete, "v1-invalid"
			w.pass()
			w.want(installing, "ii")
			w.wantLastGood("")
		},
		"with no cluster, a change is not good and is what the next one gets": func(w *world) {
			w.clusters = nil
			w.run(time.Minute)
			w.wantLastGood("v1-first")
			w.change("good", time.Minute)
			w.want(complete, "")
			w.wantLastGood("")
			w.add(0).slow = true
			w.run(time.Minute)
			w.want(installing, "g")
		},
		"one failed first install leaves the revision good": func(w *world) {
			w.add(0).stumbling = true
			w.run(time.Minute)
			w.want(complete, "fffffffff")
			w.wantLastGood("v1-first")
			says(w, "the first install fails on c08")
		},
		"resuming past every failure proves nothing": func(w *world) {
			w.clusters = w.clusters[:1]
			w.change("invalid", time.Minute)
			w.resume()
			w.run(long)
			w.wantLastGood("v1-first")
			says(w, "no cluster is ready at this revision")
			w.policy.Rollback = true
			w.change("crashing", time.Minute)
			if back := w.clusters[0].assignment().Previous.Revision; back != "v1-first" {
				w.t.Fatalf("a rollback would go to %s: %s", back, w)
			}
		},
		"a set that takes over from another namespace fails": func(w *world) {
			for _, c := range w.clusters {
				c.assignment().RevisionNamespace, c.paused = "other", true
			}
			w.status.LastGoodRevision = "v1-invalid"
			w.wish = "v1-invalid"
			a := w.clusters[0].assignment()
			a.Previous, a.Target = a.Target.DeepCopy(), w.clusters[0].target(w.wish)
			a.Trial, w.clusters[0].paused = &v1alpha1.Trial{Revision: w.wish}, false
			w.run(time.Minute)
			w.want(halted, "ifffffff")
			w.wantLastGood("")
		},
	})
}
