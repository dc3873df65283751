package cluster

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Describe returns the view of a live cluster, from the provider objects that the Cluster refers to.
// It runs none of the ClusterClass's templates.
func Describe(c *clusterv1.Cluster, r Reader) View {
	return gatherer{Reader: r, cluster: c, missing: "%s does not exist; create it and install its provider"}.gather().view()
}

// gatherer reads a cluster's parts.
type gatherer struct {
	Reader
	cluster *clusterv1.Cluster
	// missing is the format of the reason for an object that is not there.
	missing string
}

func (g gatherer) gather() *parts {
	p := &parts{
		cluster:      g.cluster,
		controlPlane: g.referenced("controlPlaneRef", g.cluster.Spec.ControlPlaneRef),
		infra:        g.referenced("infrastructureRef", g.cluster.Spec.InfrastructureRef),
	}
	if key, ok := ClassOf(g.cluster); ok {
		p.class = g.read(Ref{clusterv1.GroupVersion.Group, kindClass, key.Namespace, key.Name})
		var err error
		if p.variables, err = withDefaults(g.cluster.Spec.Topology.Variables, p.class.object); err != nil {
			p.class.unknown = err.Error()
		}
	}
	if ref := machineTemplateOf(p.controlPlane.spec()); ref != nil {
		p.pools = append(p.pools, controlPlanePool(p.controlPlane, g.read(ref.ref(g.cluster.Namespace))))
	}
	for _, kind := range []string{kindDeployment, kindPool} {
		for _, owner := range g.list(kind, &p.poolList) {
			p.pools = append(p.pools, g.workerPool(owner))
		}
	}
	for _, machine := range g.list(kindMachine, &p.machineList) {
		p.machines = append(p.machines, machine.Object)
	}
	return p
}

func (g gatherer) referenced(field string, ref clusterv1.ContractVersionedObjectReference) part {
	if _, hasClass := ClassOf(g.cluster); hasClass && ref.Name == "" {
		return part{unknown: fmt.Sprintf("Cluster API has not set spec.%s yet; see the Cluster's TopologyReconciled condition", field)}
	}
	return g.read(Ref{ref.APIGroup, ref.Kind, g.cluster.Namespace, ref.Name})
}

func (g gatherer) read(ref Ref) part {
	if ref.Kind == "" {
		return part{}
	}
	u, err := g.Get(ref)
	switch {
	case err != nil:
		return part{kind: ref.Kind, unknown: fmt.Sprintf("cannot read %s: %v", ref, err), failed: true}
	case u == nil:
		return part{kind: ref.Kind, unknown: fmt.Sprintf(g.missing, ref)}
	}
	return part{kind: ref.Kind, object: u.Object}
}

func (g gatherer) list(kind string, state *part) []*unstructured.Unstructured {
	items, err := g.OfCluster(kind, g.cluster.Namespace, g.cluster.Name)
	if err != nil {
		state.unknown = fmt.Sprintf("cannot list the cluster's %ss: %v", kind, err)
	}
	return items
}

func (g gatherer) workerPool(owner *unstructured.Unstructured) pool {
	machine := fields(owner.Object).at("spec", "template", "spec")
	labels := fields(owner.Object).at("metadata", "labels")
	return pool{
		kind:       owner.GetKind(),
		name:       cmp.Or(labels.text(topologyNameLabel(owner.GetKind())), owner.GetName()),
		objectName: owner.GetName(),
		bootstrap:  g.read(machine.at("bootstrap", "configRef").ref(g.cluster.Namespace)),
		machine:    g.read(machine.at("infrastructureRef").ref(g.cluster.Namespace)),
	}
}

func topologyNameLabel(kind string) string {
	if kind == kindPool {
		return clusterv1.ClusterTopologyMachinePoolNameLabel
	}
	return clusterv1.ClusterTopologyMachineDeploymentNameLabel
}

// machineTemplateOf returns a control plane's reference to its machines' template, wherever its contract keeps it.
func machineTemplateOf(spec fields) fields {
	for _, path := range [][]string{
		{"machineTemplate", "spec", "infrastructureRef"},
		{"machineTemplate", "infrastructureRef"},
		{"infrastructureRef"},
		{"infrastructureTemplate"},
	} {
		if ref := spec.at(path...); ref.text("kind") != "" {
			return ref
		}
	}
	return nil
}
