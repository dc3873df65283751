package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const notInInput = "%s is not in the input; add it"

// Derive returns the view of a cluster from files. Provider objects that r lacks are made from the ClusterClass,
// with its inline patches applied.
//
// The patches' templates are handed to run. If that is nil they run in this process, where nothing bounds their time or memory.
func Derive(c *clusterv1.Cluster, r Reader, run Templater) View {
	p := gatherer{Reader: r, cluster: c, missing: notInInput}.gather()
	p.fromFiles = true
	key, hasClass := ClassOf(c)
	if !hasClass {
		return p.view()
	}
	why := p.class.unknown
	if why == "" {
		b, err := blueprintOf(Ref{clusterv1.GroupVersion.Group, kindClass, key.Namespace, key.Name}, r)
		if err == nil {
			d := derivation{blueprint: b, run: run, parts: p, topology: &c.Spec.Topology, version: "v" + strings.TrimPrefix(c.Spec.Topology.Version, "v")}
			d.fill()
			return p.view()
		}
		why = err.Error()
	}
	for _, wanted := range []*part{&p.controlPlane, &p.infra} {
		if wanted.kind == "" {
			wanted.unknown = why
		}
	}
	found := slices.DeleteFunc(slices.Clone(p.pools), pool.isControlPlane)
	if workers := c.Spec.Topology.Workers; len(workers.MachineDeployments)+len(workers.MachinePools) > len(found) {
		p.poolList.unknown = why
	}
	return p.view()
}

// derivation makes one cluster's objects from its class.
type derivation struct {
	*blueprint
	run      Templater
	parts    *parts
	topology *clusterv1.Topology
	version  string
	// cluster is the patch variable builtin.cluster.
	cluster map[string]any
}

func (d derivation) fill() {
	p, c := d.parts, d.parts.cluster
	p.class.unsure, d.cluster = d.variablesUnsure, d.clusterBuiltin()
	if absent(p.infra) {
		p.infra = d.instantiate(d.infra, cmp.Or(c.Spec.InfrastructureRef.Name, c.Name), d.metadataFrom(d.infra, nil), nil, nil)
	}
	d.fillControlPlane()
	for _, w := range d.topology.Workers.MachineDeployments {
		d.fillWorker(worker{kindDeployment, w.Class, w.Name, w.Replicas, w.Metadata, w.Variables.Overrides})
	}
	for _, w := range d.topology.Workers.MachinePools {
		d.fillWorker(worker{kindPool, w.Class, w.Name, w.Replicas, w.Metadata, w.Variables.Overrides})
	}
}

// absent says that an object is wanted and does not exist, as opposed to one that could not be read.
func absent(p part) bool { return p.unknown != "" && !p.failed }

func (d derivation) fillControlPlane() {
	p, wanted := d.parts, d.topology.ControlPlane
	name := cmp.Or(p.cluster.Spec.ControlPlaneRef.Name, p.cluster.Name)
	ofMachines := d.metadata(given(d.controlPlaneMetadata), given(wanted.Metadata))
	metadata := d.metadataFrom(d.controlPlane, ofMachines)
	builtin := d.groupBuiltin(name, wanted.Replicas, metadata)
	if d.controlPlaneMachine != nil {
		builtin["machineTemplate"] = map[string]any{"infrastructureRef": map[string]any{"name": name}}
	}
	builtins := map[string]any{"controlPlane": builtin}
	if absent(p.controlPlane) {
		p.controlPlane = d.instantiate(d.controlPlane, name, metadata, wanted.Variables.Overrides, builtins)
		d.completeControlPlane(p.controlPlane, name, ofMachines)
	}
	if d.controlPlaneMachine != nil {
		d.addPool(kindControlPlane, controlPlaneName, func() pool {
			return controlPlanePool(p.controlPlane, d.patched(d.controlPlaneMachine, wanted.Variables.Overrides, builtins))
		})
	}
}

// completeControlPlane sets the fields that the topology controller owns.
func (d derivation) completeControlPlane(cp part, name string, ofMachines fields) {
	spec := cp.spec()
	if spec == nil {
		return
	}
	spec["version"] = d.version
	if replicas := d.topology.ControlPlane.Replicas; replicas != nil {
		spec["replicas"] = int64(*replicas)
	}
	if d.controlPlaneMachine == nil {
		return
	}
	machine := d.controlPlaneMachine.ref
	holder := cloned(spec.at("machineTemplate"))
	spec["machineTemplate"] = holder
	holder["metadata"] = d.metadata(d.controlPlane.object.at("spec", "template", "spec", "machineTemplate", "metadata"), ofMachines)
	ref := map[string]any{"apiVersion": machine.APIVersion, "kind": machine.Kind, "name": name}
	if strings.HasSuffix(cp.object.text("apiVersion"), "/v1beta2") {
		ref = map[string]any{"apiGroup": machine.GroupVersionKind().Group, "kind": machine.Kind, "name": name}
		inner := cloned(fields(holder).at("spec"))
		holder["spec"], holder = inner, inner
	}
	holder["infrastructureRef"] = ref
}

// worker is a MachineDeployment or MachinePool in a Cluster's topology.
type worker struct {
	kind, class, name string
	replicas          *int32
	metadata          clusterv1.ObjectMeta
	overrides         []clusterv1.ClusterVariable
}

func (d derivation) fillWorker(w worker) {
	d.addPool(w.kind, w.name, func() pool {
		out := pool{kind: w.kind, name: w.name}
		templates, ok := d.workers[workerClass{w.kind, w.class}]
		if !ok {
			out.bootstrap.unknown = fmt.Sprintf("%s has no %s class %q; correct the Cluster's spec.topology.workers", d.ref, w.kind, w.class)
			return out
		}
		name := d.parts.cluster.Name + "-" + w.name
		builtin := d.groupBuiltin(name, w.replicas, d.workerMetadata(w, templates.metadata))
		maps.Copy(builtin, map[string]any{
			"class": w.class, "topologyName": w.name,
			"bootstrap":         map[string]any{"configRef": map[string]any{"name": name}},
			"infrastructureRef": map[string]any{"name": name},
		})
		builtins := map[string]any{"m" + strings.TrimPrefix(w.kind, "M"): builtin}
		out.bootstrap = d.patched(templates.bootstrap, w.overrides, builtins)
		out.machine = d.patched(templates.machine, w.overrides, builtins)
		return out
	})
}

// addPool adds the pool that derive makes from the class, unless the input already has all its objects.
func (d derivation) addPool(kind, name string, derive func() pool) {
	pools := d.parts.pools
	at := slices.IndexFunc(pools, func(p pool) bool { return p.kind == kind && p.name == name })
	switch {
	case at < 0:
		d.parts.pools = append(pools, derive())
	case absent(pools[at].bootstrap) || absent(pools[at].machine):
		objectName := pools[at].objectName
		pools[at] = derive()
		pools[at].objectName = objectName
	}
}

func (d derivation) patched(t *classTemplate, overrides []clusterv1.ClusterVariable, builtins map[string]any) part {
	if t == nil {
		return part{}
	}
	out := t.part
	if out.unknown != "" || len(t.patches) == 0 {
		return out
	}
	data, err := d.patchData(overrides, builtins)
	if err == nil {
		out.object, err = t.apply(data, d.run)
	}
	if err != nil {
		out.object, out.unknown = nil, fmt.Sprintf("%s cannot make the %s: %v; correct the class or the Cluster's variables", d.ref, t.ref.Kind, err)
	}
	return out
}

// instantiate turns a template into the object that it stands for. Below spec, memory is shared with the template.
func (d derivation) instantiate(source *classTemplate, name string, metadata fields, overrides []clusterv1.ClusterVariable, builtins map[string]any) part {
	prepared, patchesMetadata := source.withMetadata(metadata)
	template := d.patched(prepared, overrides, builtins)
	out := template
	out.kind = strings.TrimSuffix(template.kind, clusterv1.TemplateSuffix)
	if template.object == nil {
		return out
	}
	inner := template.object.at("spec", "template")
	if patchesMetadata {
		metadata = inner.at("metadata")
	}
	metadata = d.metadata(metadata, source.clonedFrom())
	metadata["name"], metadata["namespace"] = name, d.parts.cluster.Namespace
	out.object = fields{
		"apiVersion": template.object.text("apiVersion"), "kind": out.kind, "metadata": map[string]any(metadata), "spec": cloned(inner.at("spec")),
	}
	return out
}

// cloned returns a shallow copy that is never nil.
func cloned(m map[string]any) map[string]any {
	out := make(map[string]any, len(m)+2)
	maps.Copy(out, m)
	return out
}
