package lab

import (
	"context"
	"encoding/json"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	// CalicoNamespace is where the simulated operator puts CalicoNode.
	CalicoNamespace = "calico-system"
	// CalicoNode is the DaemonSet that the simulated operator makes.
	CalicoNode = "calico-node"
	// installationAnnotation carries the Installation's spec on the pod template, so that a change rolls the pods.
	installationAnnotation = "lab.fitout.cluster.x-k8s.io/installation"
)

// CalicoBrokenWhen is the rule that makes calico-node unhealthy while broken holds for the Installation's spec.
// Whole numbers in the spec are int64.
func CalicoBrokenWhen(broken func(spec map[string]any) bool) HealthRule {
	return func(object *unstructured.Unstructured) Health {
		text, _, _ := unstructured.NestedString(object.Object, "spec", "template", "metadata", "annotations", installationAnnotation)
		var spec map[string]any
		if utiljson.Unmarshal([]byte(text), &spec) == nil && broken(spec) {
			return Unhealthy
		}
		return Healthy
	}
}

// startCalicoOperator keeps calico-node in step with the Installation "default", once that kind is served.
func startCalicoOperator(sim *simulator) {
	resource := schema.GroupVersionResource{Group: "operator.tigera.io", Version: "v1", Resource: "installations"}
	installations := sim.follow(resource, "metadata.name=default", func(ctx context.Context, installation *unstructured.Unstructured) error {
		return writeCalicoNode(ctx, sim.client, installation)
	})
	installations.deleted = func(ctx context.Context, _ string) error {
		return client.IgnoreNotFound(sim.client.Delete(ctx, emptyCalicoNode()))
	}
	nodes := sim.follow(appsv1.SchemeGroupVersion.WithResource("daemonsets"), "metadata.namespace="+CalicoNamespace,
		func(context.Context, *unstructured.Unstructured) error { return nil })
	nodes.deleted = func(context.Context, string) error {
		installations.resync()
		return nil
	}
	start := sync.OnceFunc(func() {
		installations.start()
		nodes.start()
	})
	definitions := apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
	sim.follow(definitions, "metadata.name="+resource.GroupResource().String(), func(ctx context.Context, _ *unstructured.Unstructured) error {
		// An informer that starts too early backs off for longer than this retry does.
		if _, err := sim.dynamic.Resource(resource).List(ctx, metav1.ListOptions{}); err != nil {
			return err
		}
		start()
		return nil
	}).start()
}

func emptyCalicoNode() *appsv1.DaemonSet {
	return &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: CalicoNamespace, Name: CalicoNode}}
}

func writeCalicoNode(ctx context.Context, c client.Client, installation *unstructured.Unstructured) error {
	spec, err := json.Marshal(installation.Object["spec"])
	if err != nil {
		return err
	}
	if err := ensureNamespace(ctx, c, CalicoNamespace); err != nil {
		return err
	}
	node := emptyCalicoNode()
	_, err = controllerutil.CreateOrUpdate(ctx, c, node, func() error {
		if node.ResourceVersion == "" {
			labels := map[string]string{"k8s-app": CalicoNode}
			node.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
			node.Spec.Template.Labels = labels
			node.Spec.Template.Spec = corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{{Name: CalicoNode, Image: "simulated"}}}
		}
		metav1.SetMetaDataAnnotation(&node.Spec.Template.ObjectMeta, installationAnnotation, string(spec))
		return nil
	})
	return err
}
