package rollout_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// rotate gives the first clusters these tokens, and lets an hour pass.
func (w *world) rotate(tokens string) {
	for i, token := range strings.Fields(tokens) {
		w.clusters[i].token = token
	}
	w.run(time.Hour)
}

func (w *world) wantTokens(phase v1alpha1.RolloutPhase, tokens string) {
	w.t.Helper()
	var got []string
	for _, c := range w.clusters {
		got = append(got, c.assignment().Sources)
	}
	if strings.TrimSpace(strings.Join(got, " ")) != tokens || w.status.Phase != phase {
		w.t.Fatalf("want %q and %s, got %q and %s", tokens, phase, got, w)
	}
}

func TestRotation(t *testing.T) {
	runRules(t, map[string]func(*world){
		"a failed one goes back alone, and holds up no other": func(w *world) {
			w.policy.Rollback = true
			w.rotate("a1 b1 c1")
			w.rotate("a2 invalid c2")
			w.wantTokens(v1alpha1.RolloutRolledBack, "a2 b1 c2")
			w.rotate("a3 invalid c2")
			w.wantTokens(v1alpha1.RolloutRolledBack, "a3 b1 c2")
			w.rotate("invalid2 invalid c2")
			w.wantTokens(v1alpha1.RolloutRolledBack, "a3 b1 c2")
			w.rotate("a4 b2 c2")
			w.wantTokens(complete, "a4 b2 c2")
			w.wantLastGood("v1-first")
		},
		"a failed one stops at the first of the clusters that share its source": func(w *world) {
			w.rotate("s1 s1 s1 d1")
			w.rotate("invalid invalid invalid d2")
			w.wantTokens(halted, "invalid s1 s1 d2")
		},
		"it waits while the rollout is paused": func(w *world) {
			w.rotate("a1 b1")
			w.rotate("invalid b1")
			w.hold = true
			w.rotate("invalid b2")
			w.wantTokens(halted, "invalid b1")
		},
		"undo takes back the last one only": func(w *world) {
			w.rotate("a1 b1 c1")
			w.rotate("a2 b1 c2")
			w.rotate("a2 b2 c2")
			w.undo()
			w.run(time.Hour)
			w.wantTokens(v1alpha1.RolloutRolledBack, "a2 b1 c2")
		},
		"undo takes back each cluster that shares the source": func(w *world) {
			w.rotate("s1 s1 c1")
			w.rotate("s1 s1 c2")
			w.rotate("s2 s2 c2")
			w.undo()
			w.run(time.Hour)
			w.wantTokens(v1alpha1.RolloutRolledBack, "s1 s1 c2")
		},
		"undo of a later revision leaves it": func(w *world) {
			w.rotate("a1")
			w.rotate("a2")
			w.change("good", long)
			w.undo()
			w.run(long)
			w.want(v1alpha1.RolloutRolledBack, "ffffffff")
			w.wantTokens(v1alpha1.RolloutRolledBack, "a2")
		},
	})
}
