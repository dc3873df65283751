package controllers_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers"
)

func TestSeveralNamespaces(t *testing.T) {
	w := newWorld(t, "v1beta2")
	for _, namespace := range []string{"one", "two", "unwatched"} {
		w.addCluster(namespace, "c")
		w.give(namespace, "app", "", configMap("app", "a: b"), "")
	}
	w.apply(w.management, "classes", `
{apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: k}, spec: {
  infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: SomeClusterTemplate, name: k}},
  controlPlane: {templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: SomeControlPlaneTemplate, name: k}},
  variables: [{name: size, required: false, schema: {openAPIV3Schema: {type: string, default: small}}}]}}
---
{apiVersion: %[1]s, kind: Addon, metadata: {name: shared}, spec: {namespace: shared, valuesTemplate: "size: {{ .Variables.size }}", steps: [{name: main, manifests: [{inline: %[2]q}]}]}}
---
{apiVersion: %[1]s, kind: AddonSet, metadata: {name: shared}, spec: {clusters: {classes: [{name: k}], namespaceSelector: {}}, addons: [{name: shared}]}}
`, v1alpha1.GroupVersion, configMap("shared", "a: b"))
	w.apply(w.management, "two", "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: classy}, spec: {topology: {classRef: {name: k, namespace: classes}, version: v1.34.0}}}")
	w.Expect(w.management.WriteKubeconfigSecret(t.Context(), "two", "classy", w.workload)).To(Succeed())

	w.start(controllers.Options{Namespace: "one", Namespaces: []string{"two", "classes"}})
	waiting := HaveField("Reason", v1alpha1.ReasonWaitingForAgent)
	w.status("one", "c", "app").Should(waiting)
	w.status("two", "c", "app").Should(waiting)
	w.status("two", "classy", "shared").Should(waiting)

	all := func(apiVersion, kind string) (found []string) {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
		w.Expect(w.management.Client.List(t.Context(), list)).To(Succeed())
		for _, item := range list.Items {
			name := item.GetNamespace() + "/" + item.GetName()
			if clusters, ok, _ := unstructured.NestedInt64(item.Object, "status", "clusters"); ok {
				name += fmt.Sprint(" on ", clusters)
			}
			found = append(found, name)
		}
		return found
	}
	w.Eventually(all).WithArguments(v1alpha1.GroupVersion.String(), "AddonSet").Should(ConsistOf("one/app on 1", "two/app on 2", "classes/shared on 1", "unwatched/app"))
	w.Eventually(all).WithArguments("fleet.cattle.io/v1alpha1", "Cluster").Should(ConsistOf("one/c", "two/c", "two/classy"))
	w.Expect(all(v1alpha1.GroupVersion.String(), "ClusterAddons")).To(ConsistOf("one/c", "two/c", "two/classy"))

	w.apply(w.management, "one", "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: far}, spec: {topology: {classRef: {name: k, namespace: unwatched}, version: v1.34.0}}}")
	w.Eventually(func() ([]metav1.Condition, error) {
		var record v1alpha1.ClusterAddons
		err := w.management.Client.Get(t.Context(), types.NamespacedName{Namespace: "one", Name: "far"}, &record)
		return record.Status.Conditions, err
	}).Should(ContainElement(And(HaveField("Reason", v1alpha1.ReasonNamespaceNotWatched), HaveField("Message", ContainSubstring("add unwatched to the manager's --namespace")))))
}
