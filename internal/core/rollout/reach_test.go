package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

func TestUndoReachesTheClustersThatGoBack(t *testing.T) {
	reaches := func(w *world, want int) {
		assignments := map[string]*v1alpha1.Assignment{}
		for _, m := range w.input().Members {
			assignments[m.Cluster] = m.Assignment.DeepCopy()
		}
		told := rollout.UndoReaches(assignments, w.status, w.now)
		w.undo()
		w.each(fast, 0, 1)
		w.run(10 * time.Minute)
		moved := seq.Filter(w.clusters, func(c *cluster) bool { return c.assignment().Revision != assignments[c.name].Revision })
		if went := seq.Map(moved, func(c *cluster) string { return c.name }); len(went) != want || !slices.Equal(told, went) {
			w.t.Fatalf("it names %v, and %v go back; want %d: %s", told, went, want, w)
		}
	}
	runRules(t, map[string]func(*world){
		"a first install":    func(w *world) { reaches(w, 0) },
		"a halted rollout":   func(w *world) { w.change("invalid", time.Minute); reaches(w, 1) },
		"a finished rollout": func(w *world) { w.change("good", 2*time.Minute); reaches(w, 8) },
		"one with a cluster that came later": func(w *world) {
			w.change("good", 2*time.Minute)
			w.add(0)
			w.run(time.Minute)
			reaches(w, 8)
		},
		"a running rollout after another": func(w *world) {
			w.change("good", 2*time.Minute)
			w.each(slow, 1)
			w.change("newer", time.Minute)
			reaches(w, 2)
		},
	})
}
