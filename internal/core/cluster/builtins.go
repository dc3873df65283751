package cluster

import (
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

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
	labels := anyMap(c.Labels)
	labels[clusterv1.ClusterNameLabel], labels[clusterv1.ClusterTopologyOwnedLabel] = c.Name, ""
	builtin := map[string]any{
		"name": c.Name, "namespace": c.Namespace, "uid": string(c.UID),
		"metadata": map[string]any{"labels": labels, "annotations": anyMap(c.Annotations)},
		"topology": map[string]any{
			"version": d.version, "class": d.ref.Name, "classNamespace": d.ref.Namespace,
			"classRef": map[string]any{"name": d.ref.Name, "namespace": d.ref.Namespace},
		},
	}
	network, given := map[string]any{}, c.Spec.ClusterNetwork
	if given.ServiceDomain != "" {
		network["serviceDomain"] = given.ServiceDomain
	}
	for name, cidrs := range map[string][]string{"services": given.Services.CIDRBlocks, "pods": given.Pods.CIDRBlocks} {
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
func (d derivation) groupBuiltin(name string, replicas *int32, metadata clusterv1.ObjectMeta) map[string]any {
	builtin := map[string]any{
		"name": name, "version": d.version,
		"metadata": map[string]any{"labels": anyMap(metadata.Labels), "annotations": anyMap(metadata.Annotations)},
	}
	if replicas != nil {
		builtin["replicas"] = int64(*replicas)
	}
	return builtin
}
