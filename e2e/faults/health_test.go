//go:build e2e

package faults

import (
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// TestALossThatFleetCannotSee takes calico-node, which is in no release, from a cluster at rest.
func TestALossThatFleetCannotSee(t *testing.T) {
	w := start(t, lab.Options{})
	key := w.addSimulated(nil)
	w.awaitRecovery()
	time.Sleep(12 * time.Second) // past any pass that the install asked for, and past a good read

	kubeconfig, err := w.simulated.Cluster(rig.Key(key)).Kubeconfig()
	w.Must(err)
	cluster, err := workload.NewClient(kubeconfig)
	w.Must(err)
	defer cluster.Close()
	w.Must(cluster.Delete(t.Context(), []inventory.Ref{{APIVersion: "apps/v1", Kind: "DaemonSet", Namespace: "calico-system", Name: "calico-node"}}))
	w.AwaitReason(key, "calico", v1alpha1.ReasonUnhealthy)
}
