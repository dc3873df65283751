//go:build e2e

// Package delivery tests the main job: an AWS kubeadm cluster gets the catalog through real Fleet and real Cluster API.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	eu     = "prod/eu-1"
	theSet = `---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: aws-kubeadm, namespace: default}
spec:
  clusters: {classes: [{name: aws-kubeadm-example}]}
  addons: [{name: aws-ccm}, {name: calico}, {name: aws-ebs-csi}, {name: olm}]
`
)

var catalog = []string{"aws-ccm", "calico", "aws-ebs-csi", "olm"}

func turtlesClass(t *testing.T) string {
	return "---\n" + string(testdata.Template(t, "clusters/rancher-turtles--aws-kubeadm-class.yaml", nil))
}

// turtlesCluster leaves out the AWS identity that comes first in the file: nothing here reads it.
func turtlesCluster(t *testing.T, name string) string {
	text := testdata.Template(t, "clusters/rancher-turtles--aws-kubeadm-cluster.yaml", map[string]string{
		"CLUSTER_NAME": name, "NAMESPACE": "prod", "TOPOLOGY_NAMESPACE": "default", "AWS_REGION": "eu-central-1",
		"AWS_KUBERNETES_VERSION": "v1.34.3", "CONTROL_PLANE_MACHINE_COUNT": "1", "WORKER_MACHINE_COUNT": "0",
	})
	_, cluster, _ := strings.Cut(string(text), "\n---")
	return "---" + cluster
}

// install gives Turtles' cluster the four add-ons, and checks them on its API server.
func install(t *testing.T, r *rig.Rig) *lab.Workload {
	w := r.NewWorkload(lab.WorkloadOptions{Name: "eu-1"})
	r.Apply("default", turtlesClass(t)+theSet)
	r.Apply("default", strings.ReplaceAll(turtlesClass(t), "aws-kubeadm-example", "another"))
	r.Apply("prod", turtlesCluster(t, "eu-1"))
	r.Apply("prod", strings.ReplaceAll(turtlesCluster(t, "other"), "aws-kubeadm-example", "another"))
	r.Must(w.Attach(t.Context(), "prod", "eu-1"))
	r.Must(w.StartAgent(t.Context()))
	r.AwaitState(eu, v1alpha1.StateReady, catalog...)

	for _, check := range []struct{ apiVersion, kind, key, path, want string }{
		{"apps/v1", "DaemonSet", "kube-system/aws-cloud-controller-manager", "spec.template.spec.containers.0.image", `"registry.k8s.io/provider-aws/cloud-controller-manager:v1.34.3"`},
		{"operator.tigera.io/v1", "Installation", "default", "spec.calicoNetwork.ipPools.0.cidr", `"192.168.0.0/16"`},
		{"operator.tigera.io/v1", "Installation", "default", "spec.calicoNetwork.ipPools.0.encapsulation", `"IPIP"`},
		{"apps/v1", "Deployment", "kube-system/ebs-csi-controller", "spec.template.spec.containers.0.env", `{"name":"AWS_REGION","value":"eu-central-1"}`},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "clusterserviceversions.operators.coreos.com", "spec.group", `"operators.coreos.com"`},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "subscriptions.operators.coreos.com", "spec.group", `"operators.coreos.com"`},
		{"apps/v1", "Deployment", "olm/olm-operator", "spec.template.spec.containers.0.image", "operator-framework/olm:v0.46.0"},
		{"apps/v1", "Deployment", "olm/catalog-operator", "spec.template.spec.containers.0.image", "operator-framework/olm:v0.46.0"},
	} {
		if got := rig.Field(r.Get(w.Server, check.apiVersion, check.kind, check.key), check.path); !strings.Contains(got, check.want) {
			t.Errorf("%s %s: %s is %s, and lacks %s", check.kind, check.key, check.path, got, check.want)
		}
	}
	r.Eventually("the set to be ready", func(ctx context.Context) error {
		var set v1alpha1.AddonSet
		err := r.Management.Client.Get(ctx, rig.Key("default/aws-kubeadm"), &set)
		if err == nil && (set.Status.Clusters != 1 || set.Status.ReadyClusters != 1 || !meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionReady)) {
			err = fmt.Errorf("its status is %+v", set.Status)
		}
		return err
	})
	if records := r.List(r.Management, v1alpha1.GroupVersion.String(), "ClusterAddons"); len(records) != 1 || len(r.FleetObjects("prod/other")) != 0 {
		t.Errorf("the cluster of another class got something: %d ClusterAddons, %d Fleet objects", len(records), len(r.FleetObjects("prod/other")))
	}
	return w
}

// sameAsRender compares what the controller wrote with what "fitout render" prints.
func sameAsRender(t *testing.T, r *rig.Rig, helmKind string) {
	output := r.Fitout(turtlesClass(t)+theSet+turtlesCluster(t, "eu-1"), "render", "-f", "-", "--mirror", r.Mirror.URL, "--helm-kind", helmKind)
	if output.Code != 0 {
		t.Fatalf("render: %+v", output)
	}
	rendered, err := lab.Decode([]byte(output.Stdout))
	r.Must(err)
	want, got := map[string]string{}, map[string]string{}
	for _, object := range rendered {
		want[object.GetKind()+" "+client.ObjectKeyFromObject(object).String()] = rig.Field(object, "metadata.labels") + rig.Field(object, "spec")
	}
	for _, object := range r.FleetObjects(eu) {
		// Fleet adds a label that names the content and, when it sets its finalizer, empty structs.
		spec, labels := object.Object["spec"].(map[string]any), object.GetLabels()
		delete(spec, "ignore")
		delete(spec, "targetCustomizationMode") // a default of the CRD
		delete(spec["targets"].([]any)[0].(map[string]any), "ignore")
		delete(labels, "fleet.cattle.io/content-name")
		object.SetLabels(labels)
		got[object.GetKind()+" "+client.ObjectKeyFromObject(&object).String()] = rig.Field(&object, "metadata.labels") + rig.Field(&object, "spec")
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) != 5 {
		t.Errorf("render printed %d objects, want 5 that equal the controller's (-render +controller):\n%s", len(want), diff)
	}
}

// checkUntouched fails unless each release is still at its first Helm revision, with no drift.
func checkUntouched(t *testing.T, r *rig.Rig, w *lab.Workload) {
	var revisions []string
	for _, secret := range r.List(w.Server, "v1", "Secret", client.MatchingLabels{"owner": "helm"}) {
		if name := strings.TrimPrefix(secret.GetName(), "sh.helm.release.v1."); !strings.HasPrefix(name, "fleet-agent") {
			revisions = append(revisions, name)
		}
	}
	if len(revisions) != 5 || slices.ContainsFunc(revisions, func(name string) bool { return !strings.HasSuffix(name, ".v1") }) {
		t.Errorf("want five releases at their first revision, got %v", revisions)
	}
	if conditions := r.Record(eu).Status.Conditions; !meta.IsStatusConditionFalse(conditions, v1alpha1.ConditionDrifted) {
		t.Errorf("drift: %+v", meta.FindStatusCondition(conditions, v1alpha1.ConditionDrifted))
	}
}

// Fleet 0.12 serves HelmApp whether or not its controller runs, and by default it does not.
func TestWithoutChartController(t *testing.T) {
	r := rig.Start(t, rig.Options{Lab: lab.Options{CAPIManager: true, NoHelmController: true}, NoManager: true})
	if r.HelmKind == "HelmApp" {
		r.StartManager()
	} else {
		r.StartManager("--helm-kind=Bundle") // later versions always run it, so its absence is not detected
	}
	w := install(t, r)
	sameAsRender(t, r, "Bundle")
	checkUntouched(t, r, w)
}

func none[T any](found []T) error {
	if len(found) > 0 {
		return errors.New("some remain")
	}
	return nil
}
