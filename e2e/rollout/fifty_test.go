//go:build e2e

package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const (
	simulated = 49
	appSet    = "classes/app"
	late      = "edge/late"
	// fleetSize counts the real and the late cluster too, and quarter is the default limit for it.
	fleetSize = simulated + 2
	quarter   = fleetSize / 4
)

func installApp(_ *testing.T, w world) {
	w.Apply("classes", addon("app", "", workload("Deployment", "app"))+addonSet("app",
		"clusters: {classes: [{name: a}, {name: b}]}, addons: [{name: app}]", "rollout: {waves: [{name: canary, selector: {matchLabels: {env: dev}}}]}"))
	w.awaitComplete(appSet, simulated)
}

func fiftyClusters(t *testing.T, w world) {
	good := w.awaitComplete(appSet, simulated+1).Revision
	bad := haltAndRollBack(t, w, good)
	fixed := rollOutFix(w, good, bad)

	t.Log("undo the finished rollout")
	w.rollout(0, "undo", appSet)
	w.Eventually("every cluster to go back", w.deployedTo(good, fleetSize))
	w.Eventually("the old content", w.runs("app", "one"))
	if status := w.awaitPhase(appSet, v1alpha1.RolloutRolledBack); status.LastGoodRevision != good || status.Revision != fixed {
		t.Errorf("after undo, new clusters must get %s: %+v", good, status)
	}
}

func haltAndRollBack(t *testing.T, w world, good string) (bad string) {
	mark := time.Now()
	w.setImage(appSet, "app", "broken")
	w.Eventually("the bad content on the canary", w.runs("app", "broken"))
	w.AwaitReason(eu, "app", v1alpha1.ReasonUnhealthy)
	w.killManager()
	w.addSimulated(rig.Cluster{Key: late, Class: "classes/a"})
	w.AwaitAddon(late, "app", "running", func(s v1alpha1.AddonStatus) bool { return s.Health == v1alpha1.StateReady })
	if got := w.Record(late).Spec.Addon("app").Revision; got != good {
		t.Errorf("a cluster created during the rollout has revision %s, want %s", got, good)
	}

	// A short timeout from the start would race with a slow machine.
	w.editSet(appSet, `{"rollout":{"timeout":"1s"}}`)
	halted := w.awaitPhase(appSet, v1alpha1.RolloutHalted)
	if halted.Failure.Cluster != eu || !strings.Contains(halted.Failure.Cause, "Deployment default/app") || halted.LastGoodRevision != good {
		t.Errorf("the halt must name the canary and its Deployment: %+v, %+v", halted, halted.Failure)
	}
	if report := w.rollout(1, "status", appSet); !strings.Contains(report, "Halted") || !strings.Contains(report, eu) {
		t.Errorf("rollout status does not name the halt:\n%s", report)
	}
	w.Consistently("the halt", 3*time.Second, w.deployedTo(halted.Revision, 1))

	w.editSet(appSet, `{"rollout":{"timeout":"15m","onFailure":"Rollback"}}`)
	w.awaitPhase(appSet, v1alpha1.RolloutRolledBack)
	w.killManager()
	w.Eventually("the old content on the canary", w.runs("app", "one"))
	w.AwaitReason(eu, "app", v1alpha1.ReasonRolloutHalted)
	w.Consistently("no second try", 3*time.Second, w.deployedTo(halted.Revision, 0))

	writes, err := w.Management.Writes(rig.ManagerUser, mark)
	w.Must(err)
	for _, write := range writes {
		if write.Resource == "bundles" && write.Namespace == "edge" && !strings.Contains(write.Name, "late") {
			t.Errorf("the bad revision went past the canary: %s", write)
		}
	}
	return halted.Revision
}

// rollOutFix holds the simulated agents, so that the second wave stands still at its limit.
func rollOutFix(w world, good, bad string) (fixed string) {
	w.agents.SetOutcome(func(d lab.Delivery) lab.Outcome {
		return lab.Outcome{Hold: d.Cluster.Namespace == "edge" && d.Labels[v1alpha1.RevisionLabel] != good}
	})
	w.setImage(appSet, "app", "two")
	fixed = w.awaitEntry(appSet, "rolling out the fix", func(s v1alpha1.EntryStatus) bool { return s.Revision != bad && s.Failure == nil }).Revision
	w.Eventually("the canary and a quarter", w.deployedTo(fixed, 1+quarter))
	w.Must(w.runs("app", "two")(w.T.Context()))
	w.killManager()
	w.Consistently("the limit after a restart", 5*time.Second, w.deployedTo(fixed, 1+quarter))

	w.rollout(0, "pause", appSet)
	w.awaitPhase(appSet, v1alpha1.RolloutPaused)
	w.agents.SetOutcome(nil)
	w.awaitEntry(appSet, "done with those", func(s v1alpha1.EntryStatus) bool { return s.Ready == 1+quarter })
	w.Consistently("the pause", 3*time.Second, w.deployedTo(fixed, 1+quarter))
	w.rollout(0, "resume", appSet)
	w.awaitComplete(appSet, fleetSize)
	w.rollout(0, "status", appSet)
	return fixed
}

// deployedTo checks how many clusters Fleet has been given a revision for.
func (w world) deployedTo(revision string, want int) func(context.Context) error {
	return func(context.Context) error {
		var clusters []string
		for _, bundle := range w.List(w.Management, rig.FleetAPI, "Bundle", client.MatchingLabels{v1alpha1.RevisionLabel: revision}) {
			clusters = append(clusters, bundle.GetLabels()[v1alpha1.ClusterNameLabel])
		}
		if slices.Sort(clusters); len(clusters) != want {
			return fmt.Errorf("revision %s is on %d clusters, want %d: %v", revision, len(clusters), want, clusters)
		}
		return nil
	}
}

func (w world) killManager() {
	w.Manager.Kill()
	w.Must(w.Manager.Restart())
}
