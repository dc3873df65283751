//go:build e2e

package delivery

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// TestLifeOfACluster runs its steps in order on one cluster, because starting a real agent takes a while.
func TestLifeOfACluster(t *testing.T) {
	r := rig.Start(t, rig.Options{Lab: lab.Options{CAPIManager: true}, ManagerArgs: []string{"--leader-elect"}})
	w := install(t, r)
	for _, step := range []struct {
		name string
		run  func(*testing.T, *rig.Rig, *lab.Workload)
	}{
		{"render prints what was written", func(t *testing.T, r *rig.Rig, _ *lab.Workload) { sameAsRender(t, r, r.HelmKind) }},
		{"the operators' own edits are no drift", operatorsEdit},
		{"a restart writes nothing", restart},
		{"nothing has been upgraded or repaired", checkUntouched},
		{"a deleted DaemonSet comes back", deletedDaemonSet},
		{"no accident removes an object", accidents},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(t, r.In(t), w) }) {
			return
		}
	}
}

// operatorsEdit does what Calico's operator and OLM do to their own resources. The steps after it give Fleet time to react.
func operatorsEdit(_ *testing.T, r *rig.Rig, w *lab.Workload) {
	r.Patch(w.Server, rig.Object("operator.tigera.io/v1", "Installation", "default"), `{"spec":{"kubernetesProvider":"RKE2"}}`)
	r.Patch(w.Server, rig.Object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "olm/packageserver"), `{"spec":{"version":"0.46.0"}}`)
}

func restart(t *testing.T, r *rig.Rig, w *lab.Workload) {
	writes := r.ManagerWrites(func() {
		r.Manager.Stop()
		r.StartManager()
		r.Eventually("the new manager to go over the cluster", func(ctx context.Context) error {
			return hasMetrics(ctx, r.MetricsURL, `fitout_addons{addon="calico",state="Ready"} 1`, `workqueue_depth{controller="clusteraddons"`)
		})
		time.Sleep(10 * time.Second)
	}, w)
	for _, write := range writes {
		// Taking the lead is announced, whatever fitout does.
		if write.Resource != "events" || write.Namespace != rig.Namespace {
			t.Errorf("the manager wrote: %s", write)
		}
	}
}

func hasMetrics(ctx context.Context, url string, lines ...string) error {
	text, err := lab.Fetch(ctx, url)
	for _, line := range lines {
		if err == nil && !strings.Contains(string(text), line) {
			err = fmt.Errorf("the metrics lack %s", line)
		}
	}
	return err
}

func deletedDaemonSet(t *testing.T, r *rig.Rig, w *lab.Workload) {
	for _, key := range []string{"kube-system/aws-cloud-controller-manager", "kube-system/ebs-csi-node"} {
		r.Must(w.Client.Delete(t.Context(), rig.Object("apps/v1", "DaemonSet", key)))
	}
	for _, key := range []string{"kube-system/aws-cloud-controller-manager", "kube-system/ebs-csi-node"} {
		r.Eventually(key+" to come back", func(ctx context.Context) error {
			return w.Client.Get(ctx, rig.Key(key), rig.Object("apps/v1", "DaemonSet", key))
		})
	}
	r.AwaitState(eu, v1alpha1.StateReady, catalog...)
}

func accidents(t *testing.T, r *rig.Rig, w *lab.Workload) {
	uids := r.UIDsOf(w, eu)
	set := rig.Object(v1alpha1.GroupVersion.String(), "AddonSet", "default/aws-kubeadm")
	letGo := func() {
		r.AwaitState(eu, v1alpha1.StateKept, catalog...)
		r.Eventually("the BundleDeployments to go", func(context.Context) error {
			return none(r.List(r.Management, rig.FleetAPI, "BundleDeployment", rig.Of(eu)))
		})
		time.Sleep(3 * time.Second) // the agent acts on a deletion at once
		r.SameUIDs(w, uids)
	}

	t.Log("mistype the selector, then mend it")
	r.Patch(r.Management, set.DeepCopy(), `{"spec":{"clusters":{"selector":{"matchLabels":{"cnii":"calico"}}}}}`)
	letGo()
	r.Patch(r.Management, set.DeepCopy(), `{"spec":{"clusters":{"selector":null}}}`)
	r.AwaitState(eu, v1alpha1.StateReady, catalog...)
	r.SameUIDs(w, uids)

	t.Log("delete the Fleet Cluster")
	old := r.Get(r.Management, rig.FleetAPI, "Cluster", eu)
	r.Must(r.Management.Client.Delete(t.Context(), old))
	r.Eventually("a new Fleet Cluster on which the agent has applied everything", func(ctx context.Context) error {
		now := old.DeepCopy()
		if err := r.Management.Client.Get(ctx, client.ObjectKeyFromObject(old), now); err != nil {
			return err
		}
		if now.GetUID() == old.GetUID() || rig.Field(now, "status.summary.ready") != "6" { // five releases and the agent's own
			return errors.New("not yet")
		}
		return nil
	})
	r.AwaitState(eu, v1alpha1.StateReady, catalog...)
	r.SameUIDs(w, uids)

	t.Log("delete the set")
	r.Must(r.Management.Client.Delete(t.Context(), set))
	letGo()
}
