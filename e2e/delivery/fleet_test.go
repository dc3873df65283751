//go:build e2e

package delivery

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// TestSeveralClusters has real Fleet controllers and simulated agents.
func TestSeveralClusters(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	shared := r.NewWorkload(lab.WorkloadOptions{Name: "shared"})
	const class = "default/aws-kubeadm-example"
	good := []rig.Cluster{{Key: "prod/a", Class: class}, {Key: "test/a", Class: class, Version: "v1.33.4", PodCIDR: "10.8.0.0/16"}}
	r.Apply("default", turtlesClass(t)+theSet)
	for _, c := range append(good, rig.Cluster{Key: "prod/no-cidr", Class: class, PodCIDR: "none"}, rig.Cluster{Key: "prod/future", Class: class, Version: "v1.99.0"}) {
		r.AddCluster(c, shared)
	}
	agents := r.AgentsAfterBootstrap("prod/a", "test/a")
	delivered := func(cluster string) {
		r.AwaitState(cluster, v1alpha1.StateReady, "aws-ccm", "calico", "aws-ebs-csi")
		// A simulated agent calls it ready and deploys nothing, which its health check sees.
		r.AwaitAddon(cluster, "olm", "checked", func(s v1alpha1.AddonStatus) bool { return strings.HasSuffix(s.Message, "packageserver does not exist") })
		if deployments := r.List(r.Management, rig.FleetAPI, "BundleDeployment", rig.Of(cluster)); len(deployments) != 5 {
			t.Errorf("%s has %d BundleDeployments, want 5", cluster, len(deployments))
		}
	}
	for _, c := range good {
		delivered(c.Key)
	}

	t.Log("one cluster's fault stays on that cluster, and is named")
	for cluster, want := range map[string][2]string{"prod/no-cidr": {"calico", "no pod CIDR"}, "prod/future": {"aws-ccm", "no version for Kubernetes 1.99"}} {
		r.AwaitState(cluster, v1alpha1.StateFailed, want[0])
		ready := meta.FindStatusCondition(r.Record(cluster).Status.Conditions, v1alpha1.ConditionReady)
		if ready.Status != "False" || !strings.HasPrefix(ready.Message, want[0]+": ") || !strings.Contains(ready.Message, want[1]) {
			t.Errorf("%s: Ready is %+v, want it to name %q", cluster, ready, want)
		}
		r.AwaitReason(cluster, "olm", v1alpha1.ReasonWaitingForDependency)
	}

	t.Log("a Cluster is deleted at once, also with no manager, and nothing of it stays")
	r.Manager.Kill()
	cluster := rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", "prod/a")
	r.Must(r.Management.Client.Delete(t.Context(), cluster))
	r.AwaitGone(r.Management, cluster)
	r.StartManager()
	r.Eventually("its objects to go", func(context.Context) error { return leftovers(r, "prod/a") })
	delivered("test/a")

	t.Log("a new Cluster of the same name gets a full install")
	agents.Stop()
	fresh := r.NewWorkload(lab.WorkloadOptions{Name: "fresh"})
	r.AddCluster(rig.Cluster{Key: "prod/a", Class: class, Version: "v1.35.1"}, fresh)
	r.AgentsAfterBootstrap("prod/a")
	delivered("prod/a")
	if version := r.Record("prod/a").Spec.Addon("aws-ccm").Version; version != "v1.35.2" {
		t.Errorf("the new cluster has aws-ccm %s, want v1.35.2", version)
	}
}

func leftovers(r *rig.Rig, cluster string) error {
	key := rig.Key(cluster)
	var left []string
	for _, kind := range [][2]string{
		{rig.FleetAPI, "Bundle"}, {rig.FleetAPI, r.HelmKind}, {rig.FleetAPI, "Cluster"}, {v1alpha1.GroupVersion.String(), "ClusterAddons"}, {"v1", "ConfigMap"},
	} {
		for _, object := range r.List(r.Management, kind[0], kind[1], client.InNamespace(key.Namespace)) {
			if name := object.GetName(); name == key.Name || strings.HasPrefix(name, key.Name+"-") {
				left = append(left, kind[1]+" "+name)
			}
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("%v remain", left)
	}
	return nil
}
