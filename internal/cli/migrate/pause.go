package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// fieldManager is also the value of the pause annotation, so that migrate can tell its own pause from a person's.
const fieldManager = chartproxy.Pauser

// patchMetadata sets one label or annotation, or removes it if the value is empty.
func (m *Migrator) patchMetadata(ctx context.Context, object *unstructured.Unstructured, field, key, value string) error {
	var setting *string
	if value != "" {
		setting = &value
	}
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {field: {key: setting}}})
	if err == nil {
		err = m.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(fieldManager))
	}
	if err != nil {
		return fmt.Errorf("write %s on %s %s: %w", key, object.GetKind(), keyOf(object), err)
	}
	return nil
}

func (m *Migrator) patchCluster(ctx context.Context, c *clusterv1.Cluster, field, key, value string) error {
	mapping, err := m.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: clusterv1.GroupVersion.Group, Kind: clusterv1.ClusterKind})
	if err != nil {
		return err
	}
	object := named(mapping.GroupVersionKind, c.Namespace, c.Name)
	if err := m.patchMetadata(ctx, object, field, key, value); err != nil {
		return err
	}
	c.Labels, c.Annotations = object.GetLabels(), object.GetAnnotations()
	return nil
}

func named(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// sibling reads a set by name, in the namespace and API version of another. It is nil if there is none.
func (m *Migrator) sibling(ctx context.Context, set *resourceSet, name string) (*resourceSet, error) {
	object := named(set.object.GroupVersionKind(), set.Namespace, name)
	if err := m.Client.Get(ctx, client.ObjectKeyFromObject(object), object); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read %s %s: %w", resourceset.Kind, keyOf(object), err)
	}
	decoded, err := resourceset.Decode(object)
	return &resourceSet{decoded, object}, err
}

// pausedCondition is the status of the set's Paused condition, or "".
func (s *resourceSet) pausedCondition() string {
	for _, path := range [][]string{{"status", "conditions"}, {"status", "v1beta2", "conditions"}} {
		conditions, _, _ := unstructured.NestedSlice(s.object.Object, path...)
		for _, item := range conditions {
			if condition, _ := item.(map[string]any); condition["type"] == clusterv1.PausedCondition {
				return fmt.Sprint(condition["status"])
			}
		}
	}
	return ""
}

func (s *resourceSet) pausedByMigrate() bool {
	return s.Annotations[clusterv1.PausedAnnotation] == fieldManager
}

func canPause(set *resourceSet) error {
	switch {
	case set.Paused() && !set.pausedByMigrate():
		return obstaclef("someone has paused the ClusterResourceSet; remove its annotation %s", clusterv1.PausedAnnotation)
	case set.pausedCondition() == "":
		return obstaclef("the ClusterResourceSet has no Paused condition, so nothing would show that it has stopped; check that Cluster API's manager runs, at v1.9 or later")
	}
	return nil
}

// awaitCondition waits until Cluster API has seen the pause annotation as it is. It works on a set
// one pass at a time, so the condition also shows that no earlier pass is still writing.
func (m *Migrator) awaitCondition(ctx context.Context, set *resourceSet) error {
	return m.await(ctx, keyOf(set), func() error {
		fresh, err := m.sibling(ctx, set, set.Name)
		if err != nil {
			return err
		}
		if fresh == nil {
			return obstaclef("%s %s has been deleted meanwhile; run this again", resourceset.Kind, keyOf(set))
		}
		*set = *fresh
		if status := set.pausedCondition(); status == "" || (status == string(metav1.ConditionTrue)) != set.Paused() {
			return obstaclef("Cluster API has not updated the Paused condition of %s %s; check that its manager runs", resourceset.Kind, set.Name)
		}
		return nil
	})
}

// pause returns once Cluster API has stopped working on the set.
func (m *Migrator) pause(ctx context.Context, set *resourceSet) error {
	// The condition of an earlier pause must not be taken for this one's.
	if err := m.awaitCondition(ctx, set); err != nil || set.Paused() {
		return err
	}
	if err := m.patchMetadata(ctx, set.object, "annotations", clusterv1.PausedAnnotation, fieldManager); err != nil {
		return err
	}
	return m.awaitCondition(ctx, set)
}

func (m *Migrator) resume(ctx context.Context, set *resourceSet) error {
	if !set.Paused() {
		return nil
	}
	delete(set.Annotations, clusterv1.PausedAnnotation)
	return client.IgnoreNotFound(m.patchMetadata(ctx, set.object, "annotations", clusterv1.PausedAnnotation, ""))
}

// remove deletes a set and nothing that it owns.
func (m *Migrator) remove(ctx context.Context, set *resourceSet) error {
	if set.DeletionTimestamp == nil && set.pausedCondition() != "" {
		if err := m.pause(ctx, set); err != nil { // or Cluster API would put the owner references back
			return err
		}
	}
	for _, source := range set.Spec.Resources {
		if err := m.disown(ctx, set, source); err != nil {
			return fmt.Errorf("take %s %s/%s from %s %s: %w", source.Kind, set.Namespace, source.Name, resourceset.Kind, set.Name, err)
		}
	}
	if set.DeletionTimestamp == nil {
		// It may still own sources that it no longer lists. Orphaning keeps those too.
		err := m.Client.Delete(ctx, set.object, client.PropagationPolicy(metav1.DeletePropagationOrphan), client.Preconditions{UID: &set.UID})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete %s %s: %w", resourceset.Kind, keyOf(set), err)
		}
	}
	if err := m.resume(ctx, set); err != nil { // a paused set keeps its finalizer
		return err
	}
	return m.await(ctx, keyOf(set), func() error {
		left, err := m.sibling(ctx, set, set.Name)
		if left != nil && left.UID == set.UID {
			return obstaclef("%s %s waits for its finalizers %v", resourceset.Kind, set.Name, left.Finalizers)
		}
		return err
	})
}

func (m *Migrator) disown(ctx context.Context, set *resourceSet, source addonsv1.ResourceRef) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object := store.Metadata(source.Kind)
		if err := m.Client.Get(ctx, types.NamespacedName{Namespace: set.Namespace, Name: source.Name}, object); err != nil {
			return err
		}
		before := object.DeepCopy()
		object.OwnerReferences = slices.DeleteFunc(object.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return owner.Kind == resourceset.Kind && owner.Name == set.Name
		})
		if len(object.OwnerReferences) == len(before.OwnerReferences) {
			return nil
		}
		return m.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}))
}
