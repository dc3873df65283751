//go:build e2e

// Package lifecycle tests Kubernetes upgrades and deletions with Cluster API's real controllers.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// cases are added by each file's init. They share one lab and run in turn, so each keeps to a namespace of its own.
var cases = map[string]func(world){}

func TestLifecycle(t *testing.T) {
	r := rig.Start(t, rig.Options{Lab: lab.Options{CAPIManager: true}, NoMirror: true})
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		// A case that fails may leave the manager killed, and the next would only time out.
		if !t.Run(name, func(t *testing.T) { cases[name](world{r.In(t)}) }) {
			return
		}
	}
}

// world is the lab within one case. No control-plane provider runs, so the case plays that with controlPlaneRuns.
type world struct{ *rig.Rig }

// runtimeSDK sets Cluster API's feature gate. A case that depends on it must say so: it stays as the last one left it.
func (w world) runtimeSDK(on bool) {
	w.T.Helper()
	w.Must(w.SetRuntimeSDK(w.T.Context(), on))
}

// addClass creates the ClusterClass "class". more is further fields of its spec, in flow style.
func (w world) addClass(namespace, more string) {
	w.T.Helper()
	w.Apply(namespace, `---
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, metadata: {name: class}, spec: {template: {spec: {region: eu-west-1}}}}
---
{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, metadata: {name: class}, spec: {template: {spec: {kubeadmConfigSpec: {format: cloud-config}}}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: class}
spec: {
  infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, name: class}},
  controlPlane: {templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: class}},
  `+more+`}
`)
	w.Eventually("Cluster API to take up the class", func(ctx context.Context) error {
		var class clusterv1.ClusterClass
		err := w.Management.Client.Get(ctx, types.NamespacedName{Namespace: namespace, Name: "class"}, &class)
		if err == nil && class.Status.ObservedGeneration != class.Generation {
			err = errors.New("it has not")
		}
		return err
	})
}

// classCluster is a Cluster of its namespace's class, as it would be in Git. key is NAMESPACE/NAME.
func classCluster(key, version string) string {
	return fmt.Sprintf(`---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: %s, namespace: %s}
spec:
  clusterNetwork: {pods: {cidrBlocks: [192.168.0.0/16]}}
  topology: {classRef: {name: class}, version: %s}
`, rig.Key(key).Name, rig.Key(key).Namespace, version)
}

// addClassCluster creates a classCluster whose control plane runs its version. Its kubeconfig leads to workload, unless that is nil.
func (w world) addClassCluster(key, version string, workload *lab.Workload) {
	w.T.Helper()
	w.Apply("", classCluster(key, version))
	w.controlPlaneRuns(key, version)
	if workload != nil {
		w.Must(workload.Attach(w.T.Context(), rig.Key(key).Namespace, rig.Key(key).Name))
	}
}

// raise gives a classCluster a new version. Cluster API's webhook refuses one until its cache shows the control plane at rest.
func (w world) raise(key, version string) {
	w.T.Helper()
	w.Eventually("Cluster API to accept "+version+" for "+key, func(ctx context.Context) error {
		return w.Management.Apply(ctx, "", []byte(classCluster(key, version)))
	})
}

func (w world) cluster(key string) *clusterv1.Cluster {
	w.T.Helper()
	c := &clusterv1.Cluster{}
	w.Must(w.Management.Client.Get(w.T.Context(), rig.Key(key), c))
	return c
}

// controlPlaneAt returns a cluster's control plane, and an error unless its spec has that version.
func (w world) controlPlaneAt(ctx context.Context, key, version string) (*unstructured.Unstructured, error) {
	c := w.cluster(key)
	controlPlane := rig.Object("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", c.Namespace+"/"+c.Spec.ControlPlaneRef.Name)
	if err := w.Management.Client.Get(ctx, client.ObjectKeyFromObject(controlPlane), controlPlane); err != nil {
		return nil, err
	}
	if given, _, _ := unstructured.NestedString(controlPlane.Object, "spec", "version"); given != version {
		return nil, fmt.Errorf("the control plane of %s is given %s, not %s", key, given, version)
	}
	return controlPlane, nil
}

// controlPlaneRuns waits until a control plane is given a version, and then reports that all its machines run it.
func (w world) controlPlaneRuns(key, version string) {
	w.T.Helper()
	w.Eventually("the control plane of "+key+" to run "+version, func(ctx context.Context) error {
		controlPlane, err := w.controlPlaneAt(ctx, key, version)
		if err != nil {
			return err
		}
		status := fmt.Appendf(nil, `{"status": {"version": %q, "initialization": {"controlPlaneInitialized": true}}}`, version)
		return w.Management.Client.Status().Patch(ctx, controlPlane, client.RawPatch(types.MergePatchType, status))
	})
}
