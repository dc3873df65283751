package deliver_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

const histories, parts = 10_000, 4

// event is one thing that happens to a world. It is drawn without looking at the world, so a history can be cut down.
type event struct {
	text string
	do   func(*world)
	// edit says that it is something that diff could have been run on.
	edit bool
	// rounds is how far the manager gets before the next event. With untilRest it finishes.
	rounds int
}

const untilRest = -1

// Few names, so that add-ons and people get in each other's way.
var (
	addonNames = []string{cni, "app", "web"}
	sharedOnes = []string{"Namespace shared", "ConfigMap shared/one", "PersistentVolumeClaim shared/data", "ConfigMap default/two", "Deployment default/three"}
)

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func drawContent(r *rand.Rand, a *addon) {
	var steps [2][]string
	own := []string{"DaemonSet default/" + a.name + pick(r, "", "", ifLarge), "ConfigMap default/" + a.name}
	for i, name := range append(own, sharedOnes...) {
		if r.IntN(5) < map[bool]int{true: 4, false: 1}[i < len(own)] {
			step := pick(r, 0, 0, 1)
			if strings.Contains(name, " shared/") && !slices.Contains(steps[0], sharedOnes[0]) && !slices.Contains(steps[1], sharedOnes[0]) && r.IntN(2) == 0 {
				steps[0] = append(steps[0], sharedOnes[0])
			}
			steps[step] = append(steps[step], name)
		}
	}
	if len(steps[0]) == 0 {
		steps[0], steps[1] = append(steps[1], "ConfigMap default/other-"+a.name), nil
	}
	a.main, a.extra, a.edition = strings.Join(steps[0], ", "), strings.Join(steps[1], ", "), pick(r, "1", "1", "2", "2", broken)
}

func drawEvent(r *rand.Rand, contents uint64, first bool) event {
	name, on := pick(r, addonNames...), r.IntN(2) == 0
	a := addon{name: name, uninstall: r.IntN(3) > 0, prune: r.IntN(4) == 0, adopt: r.IntN(3) == 0, once: r.IntN(12) == 0}
	drawContent(rand.New(rand.NewPCG(contents, r.Uint64N(24))), &a)
	kind := r.IntN(27)
	if first {
		kind = 0
	}
	switch {
	case kind < 4:
		return event{text: fmt.Sprintf("give %+v", a), edit: true, do: func(w *world) { w.give(a) }}
	case kind < 8:
		return event{text: fmt.Sprintf("change %s to %q, %q, edition %s", name, a.main, a.extra, a.edition), edit: true, do: func(w *world) {
			w.edit(name, func(old *addon) { old.main, old.extra, old.edition = a.main, a.extra, a.edition })
		}}
	case kind < 11:
		return event{text: "drop " + name, edit: true, do: func(w *world) { w.drop(name) }}
	case kind < 12:
		return event{text: "put back " + name, edit: true, do: func(w *world) {
			if versions := w.permits[name].versions; len(versions) > 0 {
				w.give(versions[len(versions)-1].addon)
			}
		}}
	case kind < 14:
		control := pick(r, "prune", "adopt", "uninstall", "paused", "once")
		return event{text: fmt.Sprintf("set %s of %s to %t", control, name, on), edit: true, do: func(w *world) {
			w.edit(name, func(a *addon) {
				*map[string]*bool{"prune": &a.prune, "adopt": &a.adopt, "uninstall": &a.uninstall, "paused": &a.paused, "once": &a.once}[control] = on
			})
		}}
	case kind < 15:
		to := shape{small: on, otherCIDR: r.IntN(3) == 0}
		return event{text: fmt.Sprintf("edit the Cluster to %+v", to), edit: true, do: func(w *world) { w.editCluster(to) }}
	case kind < 17:
		object := pick(r, sharedOnes...)
		return event{text: "create " + object, do: func(w *world) { w.create(object) }}
	case kind < 19:
		return event{text: "lose the ClusterAddons", do: (*world).loseRecord}
	case kind < 20:
		at := 1 + r.IntN(8)
		return event{text: fmt.Sprintf("kill the manager before write %d", at), do: func(w *world) { w.crashAt = at }}
	case kind < 22:
		return event{text: "stop or start the agent", do: func(w *world) { w.agentDown = !w.agentDown }}
	}
	return pick(r,
		event{text: "crash " + name, do: func(w *world) { w.crash(name) }},
		event{text: "refuse the Fleet objects of " + name, do: func(w *world) { w.refused = name }},
		event{text: "keep the content of " + name + " from the agent", do: func(w *world) { w.noChart = name }},
		event{text: "slow the templates of " + name, do: func(w *world) { w.slowTemplates = name }},
		event{text: "slow the render of " + name, do: func(w *world) { w.slowRender = name }},
		event{text: "pause the Fleet Cluster", do: func(w *world) { w.hold = deliver.FleetPaused }},
		event{text: "restart the manager", do: (*world).restart},
		event{text: "fail every pass", do: func(w *world) { w.failure = plan.Problemf(v1alpha1.ReasonReconcileFailed, "forbidden") }},
		event{text: "cut off the cluster", do: func(w *world) { w.problem = plan.Problemf(v1alpha1.ReasonUnreachable, "no answer") }},
		event{text: "end all trouble", do: func(w *world) { w.trouble = trouble{} }})
}

// drawHistory gives each hundred histories the same few contents, because rendering is most of the cost.
func drawHistory(seed, n uint64) []event {
	r := rand.New(rand.NewPCG(seed, n))
	events := make([]event, 4+r.IntN(6))
	for i := range events {
		events[i] = drawEvent(r, seed*histories+n/100, i < 2)
		events[i].rounds = pick(r, untilRest, untilRest, untilRest, 0, 1, 2, 3, 4)
	}
	if first := events[0].do; n%4 == 1 {
		events[0].text, events[0].do = "share Fleet objects, and "+events[0].text, func(w *world) {
			w.layout.shares = true
			first(w)
		}
	}
	if n%3 == 0 {
		return withGates(r, events)
	}
	return events
}

// play returns the world after a history, and after all its trouble has ended.
func play(t *testing.T, events []event) *world {
	w, rested := newWorld(t), true
	for _, e := range events {
		e.do(w)
		switch {
		case e.rounds != untilRest:
			for range e.rounds {
				w.round()
				w.wait(rolloutStep)
			}
		case rested && e.edit && !w.troubled() && !w.layout.shares: // diff names the objects that a cluster would have by itself
			w.restAsForetold()
		default:
			w.rest()
		}
		rested = e.rounds == untilRest && !w.troubled()
	}
	if w.trouble = (trouble{}); !rested {
		w.rest()
	}
	w.passGates()
	from := len(w.changes)
	w.restart()
	if w.round(); len(w.changes) > from {
		w.violate("a restart writes: %v", w.changes[from:])
	}
	return w
}

// rolloutStep is long enough for a few rounds to get past the rollout's delays.
const rolloutStep = 35 * time.Second

func (w *world) troubled() bool {
	now := w.trouble
	now.crashAt = max(now.crashAt, 0)
	return now != trouble{}
}

// shortest cuts a failing history down to the events that it needs.
func shortest(t *testing.T, events []event) []event {
	for i := range events {
		if fewer := slices.Delete(slices.Clone(events), i, i+1); len(play(t, fewer).violations) > 0 {
			return shortest(t, fewer)
		}
	}
	return events
}

// The same histories are drawn on every run, unless HISTORY_SEED asks for others.
func TestNoHistoryBreaksAPromise(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("HISTORY_SEED"), 10, 64) // unset is 0
	usual := debug.SetGCPercent(800)                                // the heap is small, and the garbage plenty
	t.Cleanup(func() { debug.SetGCPercent(usual) })
	for part := range uint64(parts) {
		t.Run(fmt.Sprint(part), func(t *testing.T) {
			t.Parallel()
			var failed, deletions, rollbacks, waits int
			for n := part * histories / parts; n < (part+1)*histories/parts && failed < 3; n++ {
				events := drawHistory(seed, n)
				w := play(t, events)
				deletions, rollbacks = deletions+len(only(w.changes, func(c change) bool { return c.what == "delete" })), rollbacks+w.rollbacks
				if waits += min(w.waits, 1); len(w.violations) == 0 {
					continue
				}
				failed, events = failed+1, shortest(t, events)
				var text strings.Builder
				for _, e := range events {
					fmt.Fprintf(&text, "\n  %s; then %d rounds", e.text, e.rounds)
				}
				t.Errorf("history %d of seed %d: %s%s", n, seed, play(t, events).violations[0], text.String())
			}
			if t.Logf("%d deletions, %d rollbacks, %d that wait", deletions, rollbacks, waits); failed == 0 && (deletions < histories/parts/10 || min(rollbacks, waits) < histories/parts/50) {
				t.Error("these histories are too tame to show anything")
			}
		})
	}
}
