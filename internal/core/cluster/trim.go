package cluster

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	conversionutil "sigs.k8s.io/cluster-api/util/conversion"
)

// Trim returns a copy of the part of an object that Describe reads.
// A cache need hold no more, and a change outside it alters no View.
func Trim(u *unstructured.Unstructured) *unstructured.Unstructured {
	out := map[string]any{}
	keep := func(path ...string) {
		if value := fields(u.Object).get(path...); value != nil {
			_ = unstructured.SetNestedField(out, value, path...) // fails only where a parent is no map
		}
	}
	keep("apiVersion")
	keep("kind")
	keep("metadata", "name")
	keep("metadata", "namespace")
	if isMember(u) {
		keepOfMember(keep)
		return &unstructured.Unstructured{Object: out}
	}
	out["metadata"] = stableMetadata(fields(u.Object).at("metadata"))
	keep("spec")
	for _, name := range []string{"version", "versions", "currentVersion", "externalManagedControlPlane", "variables"} {
		keep("status", name)
	}
	return &unstructured.Unstructured{Object: out}
}

func keepOfMember(keep func(path ...string)) {
	for _, label := range []string{
		clusterv1.MachineControlPlaneLabel, clusterv1.MachineDeploymentNameLabel, clusterv1.MachinePoolNameLabel,
		clusterv1.ClusterTopologyMachineDeploymentNameLabel, clusterv1.ClusterTopologyMachinePoolNameLabel,
	} {
		keep("metadata", "labels", label)
	}
	keep("spec", "clusterName")
	keep("spec", "version")
	keep("spec", "template", "spec", "bootstrap", "configRef")
	keep("spec", "template", "spec", "infrastructureRef")
	keep("status", "nodeInfo", "osImage")
}

// stableMetadata drops what the API server and tools write. Labels and annotations are always maps.
func stableMetadata(metadata fields) map[string]any {
	labels, annotations := cloned(metadata.at("labels")), cloned(metadata.at("annotations"))
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, conversionutil.DataAnnotation)
	return map[string]any{
		"name": metadata.text("name"), "namespace": metadata.text("namespace"),
		"labels": labels, "annotations": annotations,
	}
}

// templateData returns a copy of an object for templates, which may change what they are given.
func templateData(object fields) map[string]any {
	if object == nil {
		return map[string]any{}
	}
	spec := map[string]any{}
	if own := object.at("spec"); own != nil {
		spec = runtime.DeepCopyJSON(own)
	}
	return map[string]any{
		"apiVersion": object.text("apiVersion"), "kind": object.text("kind"),
		"metadata": stableMetadata(object.at("metadata")), "spec": spec,
	}
}
