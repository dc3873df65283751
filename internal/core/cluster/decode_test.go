package cluster_test

import (
	"testing"

	"github.com/fitout-dev/fitout/internal/core/cluster"
)

func TestBothVersionsGiveTheSameData(t *testing.T) {
	const old = `apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: c, uid: u, generation: 3, finalizers: [f], annotations: {kubectl.kubernetes.io/last-applied-configuration: x}}
spec:
  controlPlaneRef: {apiVersion: test.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: c}
  infrastructureRef: {apiVersion: test.cluster.x-k8s.io/v1beta1, kind: AWSCluster, name: c}
  topology: {class: k, classNamespace: classes, version: v1.34.0}
status:
  conditions: [{type: ControlPlaneInitialized, status: "True"}]`
	current := plainCluster("KubeadmControlPlane", "AWSCluster", "  topology: {classRef: {name: k, namespace: classes}, version: v1.34.0}")
	view := describe(t, old, provider("AWSCluster", "c", "status: {ready: true}"))
	wantEqual(t, view.Data, describe(t, current, provider("AWSCluster", "c", "")).Data)
	wantEqual(t, at(view, "Cluster.metadata.annotations"), map[string]any{})
	wantEqual(t, view.Cluster.Status.Initialization.ControlPlaneInitialized, new(true))
	class, _ := cluster.ClassOf(view.Cluster)
	wantEqual(t, class.String(), "classes/k")
}

func TestDecodeNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"apiVersion: cluster.x-k8s.io/v1beta2\nspec: {topology: {version: 1.34}}": "topology.version",
		"apiVersion: cluster.x-k8s.io/v1alpha4":                                   "not supported",
	} {
		_, err := cluster.Decode(parse(t, "kind: Cluster\nmetadata: {name: c}\n"+text)[0])
		if err == nil {
			t.Fatalf("%s was accepted", text)
		}
		wantText(t, err.Error(), "Cluster default/c", want)
	}
}

func TestPaused(t *testing.T) {
	for text, want := range map[string]bool{
		"spec: {paused: true}": true, "spec: {paused: false}": false, `metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`: true,
	} {
		wantEqual(t, cluster.Paused(clusterIn(t, parse(t, "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\n"+text))), want)
	}
}
