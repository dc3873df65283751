//go:build e2e

package faults

import (
	"context"
	"testing"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// TestShards shows who does a cluster's work by stopping one of two shards.
func TestShards(t *testing.T) {
	w := start(t, lab.Options{FleetShards: []string{"a", "b"}})
	onA, onB := w.addSimulated(map[string]string{fleet.ShardLabel: "a"}), w.addSimulated(map[string]string{fleet.ShardLabel: "b"})
	unsharded := w.addSimulated(nil)
	w.awaitRecovery()
	for cluster, shard := range map[string]string{onA: "a", onB: "b", unsharded: ""} {
		objects := append(w.FleetObjects(cluster), *w.Get(w.Management, rig.FleetAPI, "Cluster", cluster))
		objects = append(objects, w.Deployments(cluster)...)
		if len(objects) != 3+1+3 {
			t.Errorf("%s has %d Fleet objects, want its Cluster and two for each of three add-ons", cluster, len(objects))
		}
		for _, object := range objects {
			if got := object.GetLabels()[fleet.ShardLabel]; got != shard {
				t.Errorf("%s %s is on shard %q, want %q", object.GetKind(), object.GetName(), got, shard)
			}
		}
	}

	w.FleetProcesses[lab.FleetController("b")].Kill()
	w.change()
	w.Patch(w.Management, rig.Object(v1alpha1.GroupVersion.String(), "AddonSet", setKey), `{"spec":{"rollout":{"maxInFlight":"100%"}}}`)
	w.Eventually("the change on the other shards", func(ctx context.Context) error { return w.upToDate(ctx, onA, unsharded) })
	w.AwaitReason(onB, "probe", v1alpha1.ReasonApplying)

	t.Log("the cluster of the stopped shard moves to the other")
	w.Patch(w.Management, rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", onB), `{"metadata":{"labels":{"`+fleet.ShardLabel+`":"a"}}}`)
	w.awaitRecovery()
}
