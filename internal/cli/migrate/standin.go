package migrate

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
)

// A Reconcile set cannot be stopped for one cluster: its selector is immutable, and it ignores a Cluster's pause.
// So it is paused whole, and a stand-in, whose selector leaves out the labelled clusters, serves the rest.

func standInName(set string) string { return digest.Fit(set+"-unmigrated", 253) }

// standIn is the set with a narrower selector. It has none of the labels by which a GitOps tool would prune it.
func standIn(set *resourceSet) (*unstructured.Unstructured, error) {
	spec := set.Spec
	spec.ClusterSelector = *set.Spec.ClusterSelector.DeepCopy()
	spec.ClusterSelector.MatchExpressions = append(spec.ClusterSelector.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: resourceset.Label(set.Name), Operator: metav1.LabelSelectorOpDoesNotExist})
	object := named(set.object.GroupVersionKind(), set.Namespace, standInName(set.Name))
	object.SetAnnotations(map[string]string{resourceset.StandInAnnotation: set.Name})
	if filter, ok := set.Labels[clusterv1.WatchLabel]; ok {
		object.SetLabels(map[string]string{clusterv1.WatchLabel: filter})
	}
	var err error
	object.Object["spec"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	return object, err
}

// standInOf returns nil if the set has none. If an interrupted run began to delete it, this finishes that.
func (m *Migrator) standInOf(ctx context.Context, set *resourceSet) (*resourceSet, error) {
	switch found, err := m.sibling(ctx, set, standInName(set.Name)); {
	case found == nil || err != nil:
		return nil, err
	case found.Annotations[resourceset.StandInAnnotation] != set.Name:
		return nil, obstaclef("%s %s has the name that the stand-in needs; rename it", resourceset.Kind, keyOf(found))
	case found.DeletionTimestamp != nil:
		return nil, m.remove(ctx, found)
	default:
		return found, nil
	}
}

// handOver labels the cluster as migrated. The set and its stand-in are paused first, so that neither is writing to it.
func (m *Migrator) handOver(ctx context.Context, c *clusterv1.Cluster, set *resourceSet) error {
	if set.Reconciles() {
		other, err := m.standInOf(ctx, set)
		if err == nil {
			err = m.pause(ctx, set)
		}
		if err == nil && other != nil {
			err = m.pause(ctx, other)
		}
		if err != nil {
			return err
		}
	}
	if err := m.patchCluster(ctx, c, "labels", resourceset.Label(set.Name), resourceset.Migrated); err != nil {
		return err
	}
	m.say("%s: left %s %s", keyOf(c), resourceset.Kind, set.Name)
	return m.serveTheRest(ctx, set)
}

// serveTheRest keeps a stand-in running, with the set's sources, for as long as migrate has the set paused.
func (m *Migrator) serveTheRest(ctx context.Context, set *resourceSet) error {
	if !set.Reconciles() || !set.pausedByMigrate() || set.DeletionTimestamp != nil {
		return nil
	}
	other, err := m.standInOf(ctx, set)
	if err != nil {
		return err
	}
	wanted, err := standIn(set)
	if err != nil {
		return err
	}
	if other == nil {
		if err := m.copyBindings(ctx, set.Namespace, set.Name, wanted.GetName()); err != nil {
			return err
		}
		if err := m.Client.Create(ctx, wanted, client.FieldOwner(fieldManager)); err != nil {
			return fmt.Errorf("create %s %s: %w", resourceset.Kind, keyOf(wanted), err)
		}
		m.say("%s %s is paused; %s serves the clusters that have not moved", resourceset.Kind, keyOf(set), wanted.GetName())
		return nil
	}
	if !slices.Equal(other.Spec.Resources, set.Spec.Resources) {
		before := other.object.DeepCopy()
		other.object.Object["spec"] = wanted.Object["spec"]
		if err := m.Client.Patch(ctx, other.object, client.MergeFrom(before), client.FieldOwner(fieldManager)); err != nil {
			return fmt.Errorf("give %s %s the sources of %s: %w", resourceset.Kind, keyOf(other), set.Name, err)
		}
	}
	return m.resume(ctx, other)
}

// dropStandIn hands what the stand-in has applied back to the set, and removes it.
func (m *Migrator) dropStandIn(ctx context.Context, set *resourceSet) error {
	other, err := m.standInOf(ctx, set)
	if other != nil {
		if err = m.pause(ctx, other); err == nil {
			err = m.copyBindings(ctx, set.Namespace, other.Name, set.Name)
		}
		if err == nil {
			err = m.remove(ctx, other)
		}
	}
	if err != nil {
		return err
	}
	// Cluster API takes a deleted set only out of the bindings of the clusters that it selects.
	return m.editBindings(ctx, set.Namespace, func(entries []any) []any { return slices.DeleteFunc(entries, entryOf(standInName(set.Name))) })
}

// copyBindings tells one set what another has applied. Otherwise it would apply everything again, and strip what others have added.
func (m *Migrator) copyBindings(ctx context.Context, namespace, from, to string) error {
	return m.editBindings(ctx, namespace, func(entries []any) []any { return withCopiedEntry(entries, from, to) })
}

const entryName = "clusterResourceSetName"

func entryOf(set string) func(any) bool {
	return func(item any) bool {
		entry, _ := item.(map[string]any)
		return entry[entryName] == set
	}
}

func withCopiedEntry(entries []any, from, to string) []any {
	source := slices.IndexFunc(entries, entryOf(from))
	if source < 0 {
		return entries
	}
	original, _ := entries[source].(map[string]any)
	entry := maps.Clone(original)
	entry[entryName] = to
	if i := slices.IndexFunc(entries, entryOf(to)); i >= 0 {
		entries[i] = entry
		return entries
	}
	return append(entries, entry)
}

func (m *Migrator) editBindings(ctx context.Context, namespace string, edit func(entries []any) []any) error {
	bindings, err := m.list(ctx, resourceset.Group, resourceset.Kind+"Binding", client.InNamespace(namespace))
	for _, binding := range bindings {
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			if err := m.Client.Get(ctx, client.ObjectKeyFromObject(binding), binding); err != nil {
				return err
			}
			before, _, _ := unstructured.NestedSlice(binding.Object, "spec", "bindings")
			after := edit(slices.Clone(before))
			if reflect.DeepEqual(before, after) {
				return nil
			}
			if err := unstructured.SetNestedSlice(binding.Object, after, "spec", "bindings"); err != nil {
				return err
			}
			return m.Client.Update(ctx, binding, client.FieldOwner(fieldManager))
		})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("write %s %s: %w", binding.GetKind(), keyOf(binding), err)
		}
	}
	return err
}
