package lab

import (
	"context"
	"encoding/json"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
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

// startStandIns gives the built-ins' health checks what they look for, at a small part of the real operators' cost.
func startStandIns(ctx context.Context, sim *simulator) error {
	startCalicoOperator(sim)
	versions := schema.GroupVersionResource{Group: "operators.coreos.com", Version: "v1alpha1", Resource: "clusterserviceversions"}
	sim.whenServed(versions, sim.follow(versions, "", func(ctx context.Context, version *unstructured.Unstructured) error {
		return client.IgnoreNotFound(mergeStatus(ctx, sim.client, version, map[string]string{"phase": "Succeeded"}))
	}))
	return sim.client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "simulated"}, Spec: corev1.NodeSpec{ProviderID: "aws:///simulated"}})
}

// startCalicoOperator keeps calico-node in step with the Installation "default", once that kind is served.
func startCalicoOperator(sim *simulator) {
	resource := schema.GroupVersionResource{Group: "operator.tigera.io", Version: "v1", Resource: "installations"}
	installations := sim.follow(resource, "metadata.name=default", func(ctx context.Context, installation *unstructured.Unstructured) error {
		return errors.Join(writeCalicoNode(ctx, sim.client, installation), writeTigeraStatus(ctx, sim.client))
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
	sim.whenServed(resource, installations, nodes)
}

func writeTigeraStatus(ctx context.Context, c client.Client) error {
	status := &unstructured.Unstructured{}
	status.SetGroupVersionKind(schema.FromAPIVersionAndKind("operator.tigera.io/v1", "TigeraStatus"))
	status.SetName("calico")
	if err := client.IgnoreAlreadyExists(c.Create(ctx, status)); err != nil {
		return err
	}
	available := metav1.Condition{Type: "Available", Status: metav1.ConditionTrue, LastTransitionTime: metav1.Now()}
	return mergeStatus(ctx, c, status, map[string][]metav1.Condition{"conditions": {available}})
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
