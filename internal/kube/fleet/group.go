package fleet

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// membersAnnotation holds a shared object's members as JSON, by the NAMESPACE/NAME of their CAPI Clusters.
const membersAnnotation = v1alpha1.Prefix + "members"

type members map[types.NamespacedName]member

// membersOf reads a shared object's members, each with its entry.
func membersOf(object *liveObject) members {
	var stored map[string]member
	_ = json.Unmarshal([]byte(object.Annotations[membersAnnotation]), &stored) // clusters that are lost here join again
	all := members{}
	if object.Labels[fleetapi.HelmAppLabel] != "" {
		return all // they are those of the HelmOp that this is derived from
	}
	entries, intact := map[string]TargetSpec{}, map[string]bool{}
	for _, entry := range object.Spec.Targets {
		name := entry.Name
		entry.Name, entry.ClusterSelector = "", *entry.ClusterSelector.DeepCopy()
		labels := labelsOf(entry)
		if len(labels) > 0 {
			entry.ClusterSelector.MatchExpressions[0].Values = nil
		}
		entries[name] = entry
		for i, same := 0, hashOf(entry) == name; i < len(labels); i++ {
			intact[name+"/"+labels[i]] = same
		}
	}
	for key, m := range stored {
		m.entry, m.Edited = entries[m.Entry], m.Edited || !intact[m.Entry+"/"+m.Label]
		namespace, name, _ := strings.Cut(key, "/")
		all[types.NamespacedName{Namespace: namespace, Name: name}] = m
	}
	return all
}

// labelsOf lists the label values that an entry names.
func labelsOf(entry TargetSpec) []string {
	if terms := entry.ClusterSelector.MatchExpressions; len(terms) > 0 {
		return terms[0].Values
	}
	return nil
}

// with returns a shared object that has these members and no other targets. There must be one: Fleet gives a HelmOp
// without targets to its default group of clusters.
// Members with the same options have one entry, because Fleet goes over every entry of a workspace whenever a cluster changes.
func (all members) with(common Object) *Object {
	stored, entries := map[string]member{}, map[string]TargetSpec{}
	for cluster, m := range all {
		m = m.sealed()
		entry, known := entries[m.Entry]
		if !known {
			entry = m.entry
			entry.Name = m.Entry
		}
		term := &entry.ClusterSelector.MatchExpressions[0]
		term.Values = slices.Sorted(slices.Values(append(term.Values, m.Label)))
		stored[cluster.String()], entries[m.Entry] = m, entry
	}
	common.Annotations = maps.Clone(common.Annotations)
	common.Annotations[membersAnnotation] = encode(stored)
	common.Spec.Targets = seq.Map(slices.Sorted(maps.Keys(entries)), func(name string) TargetSpec { return entries[name] })
	return &common
}

// group is what fitout remembers of a shared object.
type group struct {
	// Written has what holds for all members.
	Written
	family  string
	members members
	// targeted has the label values that its entries match, and seen says that Fleet has been over this version of them.
	targeted map[string]bool
	seen     bool
}

func summarizeGroup(object *liveObject) group {
	g := group{
		family: object.Annotations[familyAnnotation], members: membersOf(object),
		targeted: map[string]bool{}, seen: object.Status.ObservedGeneration == object.Generation,
	}
	named, valueless := 0, map[string]string{}
	for _, entry := range object.Spec.Targets {
		if entry.Helm != nil {
			valueless[entry.Name] = valuelessHash(entry.Helm.Values)
		}
		named += max(len(labelsOf(entry)), 1)
		for _, label := range labelsOf(entry) {
			g.targeted[label] = g.targeted[label] || len(entry.ClusterSelector.MatchExpressions) == 1
		}
	}
	for cluster, m := range g.members {
		m.entry = TargetSpec{KeepResources: m.entry.KeepResources, CorrectDrift: m.entry.CorrectDrift} // values would fill the memory
		m.valueless = valueless[m.Entry]
		g.members[cluster] = m
	}
	common := *object
	common.Spec.Targets = nil
	g.Written = summarizeWritten(&common)
	g.Shared, g.Step, g.Shard = true, object.Labels[sharedStepLabel], object.Labels[ShardLabel]
	g.Edited = g.Edited || g.Paused || !g.Derived && named > len(g.members)
	return g
}

// written shows a member as if it were an object of its own.
func (g group) written(cluster types.NamespacedName, m member) Written {
	w := g.Written
	w.Cluster, w.ClusterUID, w.FleetCluster, w.Label, w.Serial, w.Content = cluster, m.ClusterUID, m.FleetCluster, m.Label, m.Serial, g.family+m.Content
	w.Revision, w.Target, w.Version, w.Sources, w.Options = m.Revision, m.Target, m.Version, m.Sources, m.Options
	w.NamespaceMetadata, w.ValuesSecret, w.Redeployed, w.Forced, w.Valueless = m.NamespaceMetadata, m.ValuesSecret, m.Redeployed, m.Forced, m.valueless
	w.Paused, w.Parked, w.Abandoned, w.Edited, w.Deleting = m.Paused, m.Parked, m.Abandoned, g.Edited || m.Edited, g.Deleting || m.Leaving
	return w
}
