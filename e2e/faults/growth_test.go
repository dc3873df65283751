//go:build e2e

package faults

import (
	"context"
	"fmt"
	"testing"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const (
	churned = 10
	// One connection that is left open for each cluster is beyond both, even in the short form.
	spareGoroutines = 10
	spareHeap       = 1 << 20
)

// TestNoGrowth creates clusters under ever new names, rolls a change out and deletes them, again and again.
// Their inputs repeat, because the caches of renders grow with new ones until they reach their bounds.
func TestNoGrowth(t *testing.T) {
	w := start(t, lab.Options{})
	w.addSimulated(nil)
	w.awaitRecovery()
	w.churn()
	w.churn()
	goroutines, heap, err := w.footprint(t.Context())
	w.Must(err)
	rounds := number(t, "FAULT_ROUNDS")
	for range 3 * rounds * rounds {
		w.churn()
	}
	w.Eventually("the manager to be as small as it was", func(ctx context.Context) error {
		nowGoroutines, nowHeap, err := w.footprint(ctx)
		now := fmt.Errorf("after %d clusters: %.0f goroutines and %.1f MB of heap, from %.0f and %.1f MB", w.created, nowGoroutines, nowHeap/1e6, goroutines, heap/1e6)
		if err == nil && (nowGoroutines > goroutines+spareGoroutines || nowHeap > heap+spareHeap) {
			return now
		}
		t.Log(now)
		return err
	})
}

func (w world) churn() {
	for range churned {
		w.addSimulated(nil)
	}
	w.awaitRecovery()
	w.value = 1 + w.value%2
	w.applySet()
	w.awaitRecovery()
	for _, key := range w.clusters[1:] {
		w.Must(w.Management.Client.Delete(w.T.Context(), rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", key)))
		w.Must(w.Management.Client.Delete(w.T.Context(), rig.Object("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster", key)))
		w.Must(w.Management.Client.Delete(w.T.Context(), rig.Object("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", key)))
	}
	for _, key := range w.clusters[1:] {
		w.AwaitGone(w.Management, rig.Object(v1alpha1.GroupVersion.String(), "ClusterAddons", key))
	}
	w.clusters = w.clusters[:1]
	w.awaitRecovery()
}

// footprint is the manager's goroutines and its live heap.
func (w world) footprint(ctx context.Context) (goroutines, heap float64, err error) {
	for range 2 { // pools are emptied by the second collection
		if err := lab.Probe(ctx, w.ProfilerURL+"/heap?gc=1"); err != nil {
			return 0, 0, err
		}
	}
	if heap, err = w.Metric(ctx, "go_gc_heap_live_bytes"); err != nil {
		return 0, 0, err
	}
	goroutines, err = w.Metric(ctx, "go_goroutines")
	return goroutines, heap, err
}
