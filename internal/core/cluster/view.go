package cluster

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// View is all that add-ons may know about a cluster.
type View struct {
	// Cluster is the Cluster as it was given.
	Cluster *clusterv1.Cluster
	// Facts holds zero for a fact that is in Unknown.
	Facts Facts
	// Version is the whole Kubernetes version behind Facts.KubernetesMinor, or empty if its patch is not known.
	// It is no fact, so that a patch upgrade changes no target.
	Version string
	Upgrade Upgrade
	// Data is what templates see, in JSON's types: Cluster, ControlPlane, InfraCluster, Variables and Facts.
	// ControlPlane and InfraCluster are empty for a Cluster that has none.
	Data map[string]any
	// Unknown maps "ControlPlane", "InfraCluster", "Variables" or such as "Facts.Region" to why it cannot be read
	// just now and what to do.
	Unknown map[string]string
	// Unsure has the same keys, for what an external patch may change. Only Derive fills it.
	Unsure map[string]string
	// FromFiles says that the view is Derive's, so it lacks what providers add to a live cluster.
	FromFiles bool
	// Warnings are faults in the Cluster's fact annotations.
	Warnings []string
}

// part is one of the objects that make up a cluster, or the reason why it cannot be had. The zero part is one that the cluster does not have.
type part struct {
	// kind may be known although the object is not.
	kind   string
	object fields
	// unknown says why the object cannot be read, and unsure why it may differ from the real one.
	unknown, unsure string
	// failed says that the read failed, so the object may well exist.
	failed bool
}

func (p part) spec() fields { return p.object.at("spec") }

// kindOnly is for facts that depend on the kind alone, and so are known even if the object cannot be read.
func (p part) kindOnly() part {
	if p.kind != "" {
		return part{kind: p.kind}
	}
	return part{unknown: p.unknown}
}

// parts is everything that was read about a cluster.
type parts struct {
	cluster             *clusterv1.Cluster
	controlPlane, infra part
	// class is the ClusterClass, and variables are the Cluster's with its defaults filled in.
	class     part
	variables []variable
	pools     []pool
	// poolList and machineList say whether pools and machines are complete.
	poolList, machineList part
	machines              []fields
	fromFiles             bool
}

func (p *parts) view() View {
	v := View{Cluster: p.cluster, FromFiles: p.fromFiles, Facts: emptyFacts(), Unknown: map[string]string{}, Unsure: map[string]string{}}
	v.note("ControlPlane", p.controlPlane)
	v.note("InfraCluster", p.infra)
	v.note("Variables", p.class)
	v.findVersion(p)
	v.findCIDRs()
	v.findControlPlane(p)
	v.findInfrastructure(p)
	v.findNodes(p)
	v.findKubeletDir(p)
	v.findIdentitySecret(p)
	v.findVSphere(p)
	v.findKubeProxy(p)
	v.findMetricsServer(p)
	v.findCloudFlags(p)
	v.findNodeFiles(p)
	v.findHetzner(p)
	v.applyOverrides()
	v.findUpgrade(p)
	facts, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&v.Facts) // Facts has only JSON's types
	v.Data = map[string]any{
		"Cluster":      p.clusterData(),
		"ControlPlane": templateData(p.controlPlane.object),
		"InfraCluster": templateData(p.infra.object),
		"Variables":    runtime.DeepCopyJSON(valuesOf(p.variables)),
		"Facts":        facts,
	}
	v.dropBlankEndpoints()
	return v
}

// note marks a key of Data as unknown or unsure if the part is. The first reason for being unknown stays.
func (v *View) note(key string, p part) {
	if p.unknown != "" && v.Unknown[key] == "" {
		v.Unknown[key] = p.unknown
		delete(v.Unsure, key)
	}
	if p.unsure != "" && v.Unknown[key] == "" {
		v.Unsure[key] = p.unsure
	}
}

// need says whether a part can be read. If it is unknown or unsure, so are the facts that come from it.
func (v *View) need(p part, facts ...string) bool {
	if p.unknown == "" && p.unsure == "" {
		return true
	}
	for _, fact := range facts {
		state := p
		if annotation := AnnotationFor(fact); annotation != "" && p.unknown != "" {
			state.unknown = fmt.Sprintf("%s, or set the annotation %s on the Cluster", p.unknown, annotation)
		}
		v.note("Facts."+fact, state)
	}
	return p.unknown == ""
}

// clusterData adds what Cluster API adds to a Cluster with a class, so that a file and its live copy agree.
func (p *parts) clusterData() map[string]any {
	c := p.cluster
	labels, annotations := anyMap(c.Labels), anyMap(c.Annotations)
	delete(annotations, v1alpha1.UpgradeHookAnnotation) // or writing it would change an add-on
	// Conversion fails only on a variable that is not JSON, which withDefaults reports under Variables.
	spec, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&c.Spec)
	if topology := fields(spec).at("topology"); topology != nil {
		maps.Copy(labels, map[string]any{clusterv1.ClusterNameLabel: c.Name, clusterv1.ClusterTopologyOwnedLabel: ""})
		variables := seq.Map(p.variables, func(v variable) any { return map[string]any{"name": v.name, "value": v.value} })
		if len(variables) > 0 {
			topology["variables"] = variables
		}
	}
	return templateData(fields{
		"apiVersion": clusterv1.GroupVersion.String(), "kind": clusterv1.ClusterKind, "spec": spec,
		"metadata": map[string]any{
			"name": c.Name, "namespace": c.Namespace, "labels": labels, "annotations": annotations,
		},
	})
}

func anyMap(m map[string]string) map[string]any {
	out := make(map[string]any, len(m))
	for key, value := range m {
		out[key] = value
	}
	return out
}
