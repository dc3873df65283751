//go:build e2e

package rollout

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const (
	calicoSet = "prod/calico"
	// badMTU breaks calico-node, which is in no release, and nothing else.
	goodMTU, badMTU = 1440, 99
)

func calicoWith(mtu int) string {
	return addonSet("calico", everyCluster, "rollout: {onFailure: Rollback}",
		fmt.Sprintf("addons: [{name: calico, values: {installation: {calicoNetwork: {mtu: %d}}}}]", mtu))
}

func (w world) hasMTU(mtu int) func(context.Context) error {
	return w.hasField(rig.Object("operator.tigera.io/v1", "Installation", "default"), "spec.calicoNetwork.mtu", fmt.Sprint(mtu))
}

// breakCalico ends with a change on trial that Fleet calls ready and fitout does not.
func breakCalico(_ *testing.T, w world) {
	w.Apply("prod", calicoWith(goodMTU))
	w.awaitComplete(calicoSet, 1)
	w.Apply("prod", calicoWith(badMTU))
	w.Eventually("the bad MTU", w.hasMTU(badMTU))
	w.AwaitAddon(eu, "calico", "ready by Fleet's account alone", func(s v1alpha1.AddonStatus) bool {
		return s.Reason == v1alpha1.ReasonUnhealthy && strings.Contains(s.Message, "calico-node") && s.Steps[len(s.Steps)-1].State == v1alpha1.StateReady
	})
}

func rescueCalico(t *testing.T, w world) {
	uids := w.UIDsOf(w.real, eu, "calico")
	w.real.StopAgent()
	w.editSet(calicoSet, `{"rollout":{"timeout":"1s"}}`)
	status := w.awaitPhase(calicoSet, v1alpha1.RolloutRolledBack)
	if status.Failure.Cluster != eu || !strings.Contains(status.Failure.Cause, "calico-system/calico-node") {
		t.Errorf("the failure must name calico-node: %+v", status.Failure)
	}
	w.editSet(calicoSet, `{"rollout":{"timeout":"15m"}}`)
	w.Eventually("the old MTU", w.hasMTU(goodMTU))
	w.Eventually("calico-node", w.hasField(rig.Object("apps/v1", "DaemonSet", "calico-system/calico-node"), "status.numberReady", "3"))
	w.SameUIDs(w.real, uids)
	if w.HelmKind == "HelmApp" {
		return // Fleet 0.12's agent would have to queue for its ports again
	}

	t.Log("the agent comes back")
	w.Must(w.real.StartAgent(t.Context()))
	w.AwaitReason(eu, "calico", v1alpha1.ReasonRolloutHalted)
	w.Consistently("the old MTU", 3*time.Second, w.hasMTU(goodMTU))
	w.SameUIDs(w.real, uids)
}
