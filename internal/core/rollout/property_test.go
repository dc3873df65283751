package rollout_test

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// TestMain makes every run try the same cases. -rapid.seed=0 draws others, and -rapid.checks more.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

func drawWorld(t *rapid.T) *world {
	policy := rollout.Policy{
		Waves:       []v1alpha1.Wave{{Name: "dev"}, {Name: "staging"}},
		MaxInFlight: intstr.Parse(rapid.SampledFrom([]string{"1", "2", "25%", "50%", "100%"}).Draw(t, "maxInFlight")),
		Canary:      rapid.Bool().Draw(t, "canary"),
		Soak:        rapid.SampledFrom([]time.Duration{0, 10 * time.Second}).Draw(t, "soak"),
		Timeout:     40 * time.Second,
		Rollback:    rapid.Bool().Draw(t, "rollback"),
	}
	drawWaves(t, &policy)
	w := newWorld(t, policy, rapid.SliceOfN(rapid.IntRange(0, 2), 1, 12).Draw(t, "waves")...)
	w.removal = rapid.SampledFrom([]v1alpha1.RemovalPolicy{"", v1alpha1.RemovalUninstall}).Draw(t, "removal")
	w.pass()
	return w
}

// TestAnyHistory checks each write against the rules in referee, and then that the world comes to rest.
func TestAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		r := &referee{world: w}
		w.watch, w.decided = r.check, r.checkStatus
		actions := edits(r)
		maps.Copy(actions, accidents(r))
		maps.Copy(actions, controllers(r))
		maps.Copy(actions, grants(r))
		t.Repeat(actions)

		w.hold = false
		for _, c := range w.clusters {
			c.offline, c.sick, c.slow, c.paused = false, false, false, false
		}
		r.rest()
		w.wish, r.halted = "v1-last", nil
		r.rest()
		if w.status.Failure != nil { // an uninstall that timed out waits for a person
			w.resume()
			r.rest()
		}
		r.allArrived()
	})
}

func edits(r *referee) map[string]func(*rapid.T) {
	w, history := r.world, []string{r.wish}
	return map[string]func(*rapid.T){
		"edit": func(t *rapid.T) {
			w.wish = fmt.Sprintf("v1-%s%d", rapid.SampledFrom([]string{"good", "crashing", "invalid"}).Draw(t, "kind"), len(history))
			history, r.halted = append(history, w.wish), nil
			w.pass()
		},
		"revert": func(t *rapid.T) {
			if earlier := rapid.SampledFrom(history).Draw(t, "to"); earlier != w.wish {
				w.wish, r.halted = earlier, nil
				w.pace(0)
			}
		},
		"relabel": func(t *rapid.T) {
			inputs := rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "inputs")
			for _, c := range w.clusters[:rapid.IntRange(0, len(w.clusters)).Draw(t, "how many")] {
				c.inputs = inputs
			}
			r.halted = nil
		},
		"removalPolicy": func(t *rapid.T) {
			w.removal = rapid.SampledFrom([]v1alpha1.RemovalPolicy{v1alpha1.RemovalKeep, v1alpha1.RemovalUninstall}).Draw(t, "policy")
		},
		"hold":   func(*rapid.T) { w.hold = !w.hold },
		"resume": func(*rapid.T) { w.resume(); r.halted = nil },
		"undo":   func(*rapid.T) { w.undo() },
	}
}

func accidents(r *referee) map[string]func(*rapid.T) {
	w := r.world
	onOne := func(act func(*cluster)) func(*rapid.T) {
		return func(t *rapid.T) {
			if len(w.clusters) > 0 {
				act(w.clusters[rapid.IntRange(0, len(w.clusters)-1).Draw(t, "cluster")])
			}
		}
	}
	return map[string]func(*rapid.T){
		"create": func(t *rapid.T) {
			c := w.add(rapid.IntRange(0, 2).Draw(t, "wave"))
			if w.reconcile(c, false); c.assignment().Revision != w.forNewClusters() {
				t.Fatalf("a new cluster did not get the last good revision at once\n%s", w)
			}
		},
		"delete":                     onOne(w.remove),
		"deselect":                   onOne(func(c *cluster) { c.deselected = !c.deselected }),
		"offline":                    onOne(func(c *cluster) { c.offline = !c.offline }),
		"sick":                       onOne(func(c *cluster) { c.sick = !c.sick }),
		"slow":                       onOne(func(c *cluster) { c.slow = !c.slow }),
		"pause":                      onOne(func(c *cluster) { c.paused = !c.paused }),
		"upgrade":                    onOne(func(c *cluster) { c.minor += "+" }),
		"half a pass over a cluster": onOne(func(c *cluster) { w.reconcile(c, true) }),
		"a pass over a cluster":      onOne(func(c *cluster) { w.reconcile(c, false) }),
	}
}

func controllers(r *referee) map[string]func(*rapid.T) {
	w := r.world
	run := func(t *rapid.T) {
		w.run(time.Duration(rapid.IntRange(1, 60).Draw(t, "seconds")) * time.Second)
	}
	return map[string]func(*rapid.T){
		// Three names make it three times as likely.
		"a while":                     run,
		"run":                         run,
		"time flies":                  run,
		"part of a pass over the set": func(t *rapid.T) { w.pace(rapid.IntRange(0, 3).Draw(t, "writes")) },
		"restart": func(t *rapid.T) {
			w.now = w.now.Add(time.Duration(rapid.IntRange(0, 300).Draw(t, "seconds down")) * time.Second)
			w.started = w.now
		},
		"Decide is a pure function": func(t *rapid.T) {
			before, in := w.String(), w.input()
			want := rollout.Decide(in)
			slices.Reverse(in.Members)
			if diff := cmp.Diff(want, rollout.Decide(in)); diff != "" || w.String() != before {
				t.Fatalf("Decide changed its input, or depends on its order:\n%s", diff)
			}
		},
	}
}

// TestBadChangeIsContained is the main promise, with the manager dying at any write.
func TestBadChangeIsContained(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		w.wish = rapid.SampledFrom([]string{"v1-crashing", "v1-invalid"}).Draw(t, "change")
		for _, wave := range w.policy.Waves {
			w.grant(v1alpha1.ApprovedAnnotation, rollout.Grant{Wave: wave.Name, Revision: w.wish})
		}
		reached := map[string]int{}
		w.watch = func(c *cluster, next v1alpha1.Assignment) {
			if next.Revision == w.wish && c.assignment().Revision != w.wish {
				reached[c.name]++
			}
		}
		for _, writes := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 30).Draw(t, "writes before each death") {
			w.pace(writes)
			for _, c := range w.clusters {
				w.reconcile(c, rapid.Bool().Draw(t, "dies"))
			}
			w.now = w.now.Add(3 * time.Second)
			w.started = w.now
		}
		w.run(10 * time.Minute)

		first := slices.MinFunc(w.clusters, func(a, b *cluster) int { return a.wave - b.wave })
		most := w.limit(first)
		if w.policy.Canary && w.own(first).MaxInFlight == nil {
			most = 1
		}
		if len(reached) == 0 || len(reached) > most || w.status.Failure == nil || w.status.LastGoodRevision != "v1-first" {
			t.Fatalf("it reached %v, want a halt after 1 to %d\n%s", reached, most, w)
		}
		for name, times := range reached {
			if back := w.named(name).assignment().Revision == "v1-first"; times > 1 || back != w.policy.Rollback {
				t.Fatalf("%s got it %d times, and is back: %t\n%s", name, times, back, w)
			}
		}
	})
}
