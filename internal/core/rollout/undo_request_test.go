package rollout_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// askUndo writes a request by hand.
func (w *world) askUndo(rev string, at time.Time) {
	w.undoRequest = &rollout.UndoRequest{Revision: "v1-" + rev, At: at}
}

func (w *world) wantIgnored(why string) {
	w.t.Helper()
	if answer := w.status.Undo; answer == nil || !strings.Contains(answer.Ignored, why) || (why == "") != (answer.Ignored == "") {
		w.t.Fatalf("want the request ignored for %q, got %+v: %s", why, answer, w)
	}
}

// loseStatus is a move or a restore.
func (w *world) loseStatus() {
	w.status, w.started = v1alpha1.EntryStatus{Name: addon}, w.now
	for _, c := range w.clusters {
		c.status = nil
	}
}

func TestUndoIsActedOnOnce(t *testing.T) {
	undone := func(w *world) {
		w.change("good", long)
		w.undo()
		w.run(long)
		w.want(rolledBack, "ffffffff")
		w.wantIgnored("")
	}
	runRules(t, map[string]func(*world){
		"resume tries again, also if its annotation is then dropped": func(w *world) {
			undone(w)
			w.resume()
			w.run(long)
			w.resumedAt = time.Time{}
			w.run(long)
			w.want(complete, "gggggggg")
		},
		"a newer change goes through, and so does the old one after it": func(w *world) {
			undone(w)
			w.change("newer", long)
			w.want(complete, "nnnnnnnn")
			w.change("good", long)
			w.want(complete, "gggggggg")
		},
		"a move keeps the rollback": func(w *world) {
			undone(w)
			w.loseStatus()
			w.run(long)
			w.want(rolledBack, "ffffffff")
		},
		"a move does not repeat it": func(w *world) {
			w.change("good", long)
			w.rotate("a1")
			w.undo()
			w.run(long)
			w.remove(w.clusters[0])
			w.resume()
			w.run(long)
			w.want(complete, "ggggggg")
			w.loseStatus()
			w.run(long)
			w.want(complete, "ggggggg")
			w.wantIgnored("from before")
		},
		"it does not go on to the change before": func(w *world) {
			w.change("good", long)
			w.rotate("a1")
			w.undo()
			w.run(long)
			w.rotate("a2")
			w.remove(w.clusters[0])
			w.run(long)
			w.want(complete, "ggggggg")
		},
		"a second request undoes the second try, and Git's return to the first does nothing": func(w *world) {
			undone(w)
			first := w.undoRequest
			for range 2 {
				w.resume()
				w.run(long)
				w.undo()
				w.run(long)
				w.want(rolledBack, "ffffffff")
			}
			w.resume()
			w.undoRequest = first
			w.run(long)
			w.want(complete, "gggggggg")
		},
		"the manager dies before it has marked a cluster": func(w *world) {
			w.change("good", long)
			w.undo()
			w.pace(0)
			w.run(long)
			w.want(rolledBack, "ffffffff")
		},
		"once answered it writes nothing": func(w *world) {
			undone(w)
			status, writes := w.status, w.writes
			w.run(long)
			if diff := cmp.Diff(status, w.status); diff != "" || w.writes != writes || w.recheckIn != 0 {
				w.t.Fatalf("it is not at rest: %s%s", diff, w)
			}
		},
	})
}

func TestUndoRequests(t *testing.T) {
	runRules(t, map[string]func(*world){
		"one that arrives late takes back what has followed": func(w *world) {
			w.change("good", 15*time.Second)
			at := w.now
			w.run(long)
			w.askUndo("good", at)
			w.run(long)
			w.want(rolledBack, "ffffffff")
		},
		"one that arrives late leaves a later change": func(w *world) {
			w.change("good", long)
			at := w.now.Add(-time.Minute)
			w.rotate("a1")
			w.askUndo("good", at)
			w.run(long)
			w.want(complete, "gggggggg")
			w.wantIgnored("after its time")
		},
		"one that meets the end of the rollout": func(w *world) {
			for w.wish = "v1-good"; w.status.Message != "finishing"; {
				w.run(time.Second)
			}
			w.askUndo("good", w.now)
			w.run(long)
			w.want(rolledBack, "ffffffff")
		},
		"one for a time to come waits": func(w *world) {
			w.change("good", long)
			w.askUndo("good", w.now.Add(time.Hour))
			w.pass()
			if w.want(complete, "gggggggg"); w.recheckIn != time.Hour {
				w.t.Fatalf("the next pass is in %s", w.recheckIn)
			}
			w.run(2 * time.Hour)
			w.want(rolledBack, "ffffffff")
		},
		"another revision is not reached for, now or when the set comes to it": func(w *world) {
			w.change("good", long)
			w.askUndo("other", w.now)
			w.run(long)
			w.want(complete, "gggggggg")
			w.wantIgnored("present revision, v1-good")
			w.change("other", long)
			w.want(complete, "oooooooo")
		},
		"nothing to undo": func(w *world) {
			w.askUndo("first", w.now)
			w.run(long)
			w.want(complete, "ffffffff")
			w.wantIgnored("no cluster has come")
		},
		"another namespace's revision does not come back": func(w *world) {
			w.change("good", long)
			w.each(func(c *cluster) { c.assignment().Previous.RevisionNamespace = "other" }, 0, 1, 2, 3, 4, 5, 6, 7)
			w.askUndo("good", w.now)
			w.run(long)
			w.want(complete, "gggggggg")
			w.wantIgnored("another namespace")
		},
		"nor along with the set's own": func(w *world) {
			w.change("good", long)
			w.each(func(c *cluster) { c.assignment().Previous.RevisionNamespace = "other" }, 0, 7)
			w.undo()
			w.run(long)
			w.want(rolledBack, "gffffffg")
		},
		"an earlier fitout's mark on a cluster needs none": func(w *world) {
			w.change("good", long)
			change, _ := rollout.Undo(map[string]*v1alpha1.Assignment{"c03": w.clusters[3].assignment()}, w.status, w.now)
			w.write(change)
			w.run(long)
			w.want(rolledBack, "ffffffff")
		},
	})
}

func TestUndoAnnotation(t *testing.T) {
	request := rollout.UndoRequest{Revision: "v1-a", At: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}
	for value, want := range map[string]*rollout.UndoRequest{
		rollout.WithUndo("olm=v1-b@2027-01-01T00:00:00Z,cni=v1-b@2027-01-01T00:00:00Z", "cni", request): &request,
		"cni=v1-b@2025-01-01T00:00:00Z, cni=v1-a@2026-01-02T04:04:05.5+01:00":                           &request,
		"olm=v1-a@2026-01-02T03:04:05Z": nil,
		"v1-a@2026-01-02T03:04:05Z":     nil,
		"cni=v1-a@yesterday":            nil,
		"cni=v1-a":                      nil,
	} {
		if diff := cmp.Diff(want, rollout.UndoRequested(map[string]string{v1alpha1.UndoAnnotation: value}, "cni")); diff != "" {
			t.Errorf("%s:\n%s", value, diff)
		}
	}
}
