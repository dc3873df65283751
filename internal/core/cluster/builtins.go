package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	conversionutil "sigs.k8s.io/cluster-api/util/conversion"

	"github.com/fitout-dev/fitout/internal/core/tree"
)

// patchData returns the variables for the patches of one template, in a copy that they may change.
func (d derivation) patchData(overrides []clusterv1.ClusterVariable, builtins map[string]any) (map[string]any, error) {
	own, err := decodeVariables(overrides, d.definitions)
	if err != nil {
		return nil, err
	}
	data, all := valuesOf(slices.Concat(d.parts.variables, own)), cloned(builtins)
	data["builtin"], all["cluster"] = all, d.cluster
	// Cluster API gives patches all their numbers as floats.
	return tree.Map(data, func(leaf any) any {
		if whole, ok := leaf.(int64); ok {
			return float64(whole)
		}
		return leaf
	}).(map[string]any), nil
}

// clusterBuiltin is the patch variable builtin.cluster.
func (d derivation) clusterBuiltin() map[string]any {
	c := d.parts.cluster
	builtin := map[string]any{
		"name": c.Name, "namespace": c.Namespace, "uid": string(c.UID),
		"metadata": d.metadata(given(clusterv1.ObjectMeta{Labels: c.Labels, Annotations: c.Annotations})),
		"topology": map[string]any{
			"version": d.version, "class": d.ref.Name, "classNamespace": d.ref.Namespace,
			"classRef": map[string]any{"name": d.ref.Name, "namespace": d.ref.Namespace},
		},
	}
	network, set := map[string]any{}, c.Spec.ClusterNetwork
	if set.ServiceDomain != "" {
		network["serviceDomain"] = set.ServiceDomain
	}
	for name, cidrs := range map[string][]string{"services": set.Services.CIDRBlocks, "pods": set.Pods.CIDRBlocks} {
		for _, cidr := range cidrs {
			listed, _ := network[name].([]any)
			network[name] = append(listed, cidr)
		}
	}
	if len(network) > 0 {
		builtin["network"] = network
	}
	return builtin
}

// groupBuiltin is what builtin.controlPlane, builtin.machineDeployment and builtin.machinePool have in common.
func (d derivation) groupBuiltin(name string, replicas *int32, metadata map[string]any) map[string]any {
	builtin := map[string]any{"name": name, "version": d.version, "metadata": metadata}
	if replicas != nil {
		builtin["replicas"] = int64(*replicas)
	}
	return builtin
}

// metadata merges labels and annotations, weakest first, and adds the topology controller's labels.
// As in its JSON, there is no empty map of annotations.
func (d derivation) metadata(layers ...fields) map[string]any {
	labels, annotations := map[string]any{}, map[string]any{}
	for _, layer := range layers {
		maps.Copy(labels, layer.at("labels"))
		maps.Copy(annotations, layer.at("annotations"))
	}
	labels[clusterv1.ClusterNameLabel], labels[clusterv1.ClusterTopologyOwnedLabel] = d.parts.cluster.Name, ""
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, conversionutil.DataAnnotation)
	if len(annotations) == 0 {
		return map[string]any{"labels": labels}
	}
	return map[string]any{"labels": labels, "annotations": annotations}
}

func given(metadata clusterv1.ObjectMeta) fields {
	return fields{"labels": anyMap(metadata.Labels), "annotations": anyMap(metadata.Annotations)}
}

// metadataFrom is that of an object made from a template, before any patch.
func (d derivation) metadataFrom(t *classTemplate, more fields) map[string]any {
	return d.metadata(t.object.at("spec", "template", "metadata"), more, t.clonedFrom())
}

// clonedFrom is the metadata that says which template an object was made from.
func (t *classTemplate) clonedFrom() fields {
	return fields{"annotations": map[string]any{
		clusterv1.TemplateClonedFromNameAnnotation:      t.ref.Name,
		clusterv1.TemplateClonedFromGroupKindAnnotation: t.ref.GroupVersionKind().GroupKind().String(),
	}}
}

// workerMetadata is that of a MachineDeployment or MachinePool. The annotations that steer upgrades stay on the Cluster.
func (d derivation) workerMetadata(w worker, class clusterv1.ObjectMeta) map[string]any {
	ofClass, own := given(class), given(w.metadata)
	own.at("labels")[topologyNameLabel(w.kind)] = w.name
	for _, layer := range []fields{ofClass, own} {
		delete(layer.at("annotations"), clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation)
		delete(layer.at("annotations"), clusterv1.ClusterTopologyDeferUpgradeAnnotation)
	}
	return d.metadata(ofClass, own)
}
