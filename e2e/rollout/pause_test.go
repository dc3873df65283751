//go:build e2e

package rollout

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// driftRepair outlasts the 5 to 7 s in which the agent reverts an edit.
const driftRepair = 12 * time.Second

func pause(t *testing.T, w world) {
	w.Apply("prod", addon("held", "", workload("Deployment", "held"))+addonSet("held", everyCluster, "addons: [{name: held}]"))
	w.awaitComplete("prod/held", 1)
	emergency := func() {
		w.AwaitState(eu, v1alpha1.StatePaused, "held")
		w.Eventually("Fleet to pass the pause on", func(context.Context) error {
			found := w.List(w.Management, rig.FleetAPI, "BundleDeployment", client.MatchingLabels{v1alpha1.AddonLabel: "held"})
			if len(found) != 1 || rig.Field(&found[0], "spec.paused") != "true" {
				return errors.New("its BundleDeployment is not paused")
			}
			return nil
		})
		w.AwaitApplied(w.real, "held-main")
		w.Patch(w.real.Server, deployment("held"), `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"emergency"}]}}}}`)
	}

	t.Log("pause the set, edit the cluster and change the set")
	w.editSet("prod/held", `{"paused":true}`)
	emergency()
	w.setImage("prod/held", "held", "two")
	w.Consistently("the edit", driftRepair, w.runs("held", "emergency"))
	w.editSet("prod/held", `{"paused":false}`)
	w.Eventually("the change that waited", w.runs("held", "two"))
	w.awaitComplete("prod/held", 1)

	t.Log("pause by an override")
	w.editSet("prod/held", `{"addons":[{"name":"held","values":{"image":"two"},"overrides":[{"clusterNames":["eu-1"],"paused":true}]}]}`)
	emergency()
	w.Consistently("the edit", driftRepair, w.runs("held", "emergency"))
	w.setImage("prod/held", "held", "two")
	w.Eventually("the edit to be reverted", w.runs("held", "two"))
	w.awaitComplete("prod/held", 1)
}

func pausedCluster(t *testing.T, w world) {
	cluster := rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", eu)
	w.Patch(w.Management, cluster.DeepCopy(), `{"spec":{"paused":true}}`)
	w.Eventually("the pause to show", func(context.Context) error {
		if !meta.IsStatusConditionTrue(w.Record(eu).Status.Conditions, v1alpha1.ConditionPaused) {
			return errors.New("not paused")
		}
		// Any pause may be the start of a move, so registration lets one go on. That is its last write.
		if _, blocks := w.Get(w.Management, "v1", "ConfigMap", eu+"-fitout-move-guard").GetAnnotations()["clusterctl.cluster.x-k8s.io/block-move"]; blocks {
			return errors.New("the move guard is still up")
		}
		return nil
	})
	writes := w.ManagerWrites(func() {
		w.setImage("prod/held", "held", "three")
		w.awaitPhase("prod/held", v1alpha1.RolloutPaused)
		time.Sleep(3 * time.Second)
	}, w.real)
	// The set's status, its new revision and its events are not the cluster's, and nor are the other steps' clusters.
	for _, write := range slices.DeleteFunc(writes, func(write lab.Write) bool {
		return write.Namespace == "edge" || slices.Contains([]string{"addonsets", "secrets", "events"}, write.Resource)
	}) {
		t.Errorf("the manager wrote: %s", write)
	}
	w.Patch(w.Management, cluster.DeepCopy(), `{"spec":{"paused":false}}`)
	w.Eventually("the change that waited", w.runs("held", "three"))
}
