package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
)

const (
	kindGroup   = "ClusterGroup"
	kindMapping = "BundleNamespaceMapping"
	// sharedLabel marks the ones that fitout created, and may delete.
	sharedLabel = v1alpha1.Prefix + "for-class"
)

// Shared names a ClusterGroup or a BundleNamespaceMapping. One exists for as long as a Fleet Cluster needs it,
// orphans included: removing it would uninstall the Bundles that reach clusters through it.
type Shared struct{ Kind, Namespace, Name string }

// String is the kind, namespace and name.
func (s Shared) String() string { return s.Kind + " " + s.Namespace + "/" + s.Name }

type sharedState struct {
	Shared
	uid  types.UID
	ours bool
}

func summarizeShared(object *metav1.PartialObjectMetadata) sharedState {
	_, ours := object.GetLabels()[sharedLabel]
	return sharedState{Shared{object.Kind, object.GetNamespace(), object.GetName()}, object.GetUID(), ours}
}

// needs names the class's group, which Fleet looks up beside the Fleet Cluster, and its mapping.
func (c *Cluster) needs() []Shared {
	if c == nil || c.class.Class.Name == "" {
		return nil
	}
	class, name := c.class.Class, c.class.Class.Name
	if class.Namespace != c.Namespace {
		name += "." + class.Namespace
	}
	needed := []Shared{{kindGroup, c.Namespace, digest.Fit(name, validation.LabelValueMaxLength)}}
	if c.class.Mapped && class.Namespace != c.Namespace {
		needed = append(needed, Shared{kindMapping, class.Namespace, "fitout-" + c.Namespace})
	}
	return needed
}

func (s Shared) objectFor(user Cluster) runtime.Object {
	kind := metav1.TypeMeta{APIVersion: GroupVersion.String(), Kind: s.Kind}
	meta := metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name, Labels: map[string]string{sharedLabel: "true"}}
	if class := user.class.Class; s.Kind == kindGroup {
		members := map[string]string{CAAPFClassLabel: classLabelValue(class.Name), CAAPFClassNamespaceLabel: class.Namespace}
		return &fleetapi.ClusterGroup{TypeMeta: kind, ObjectMeta: meta, Spec: fleetapi.ClusterGroupSpec{Selector: &metav1.LabelSelector{MatchLabels: members}}}
	}
	notFitouts := metav1.LabelSelectorRequirement{Key: v1alpha1.ClusterNamespaceLabel, Operator: metav1.LabelSelectorOpDoesNotExist}
	return &fleetapi.BundleNamespaceMapping{
		TypeMeta: kind, ObjectMeta: meta,
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: user.Namespace}},
		BundleSelector:    &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{notFitouts}},
	}
}

// OnSharedChange calls back with each object that SyncShared may have to create or delete, starting with all there are.
func (c *Clusters) OnSharedChange(callback func(Shared)) error {
	errs := []error{c.clusters.onChange(func(before, after *Cluster) {
		old, needed := before.needs(), after.needs()
		if slices.Equal(old, needed) {
			return
		}
		// Skip those that exist: SyncShared lists all their users, which is slow if done for every new cluster.
		for _, shared := range needed {
			if _, exists := c.shared[shared.Kind].get(shared.Namespace, shared.Name); !exists {
				callback(shared)
			}
		}
		for _, shared := range old {
			callback(shared)
		}
	})}
	for _, kind := range c.shared {
		errs = append(errs, onSummaryChange(kind, func(state sharedState) { callback(state.Shared) }))
	}
	return errors.Join(errs...)
}

// SyncShared creates an object that is needed and absent, and deletes one of fitout's that is not needed.
// It never edits one, so a user's changes stay.
func (c *Clusters) SyncShared(ctx context.Context, shared Shared) error {
	kind := c.shared[shared.Kind]
	state, exists := kind.get(shared.Namespace, shared.Name)
	users := c.clusters.find(shared.String())
	switch {
	case !exists && len(users) > 0:
		created := &unstructured.Unstructured{}
		err := kind.request(http.MethodPost, shared.Namespace).Param("fieldManager", FieldManager).Body(shared.objectFor(users[0])).Do(ctx).Into(created)
		if err == nil {
			kind.catchUp(ctx, created)
		} else if !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create %s: %w", shared, err)
		}
	case exists && state.ours && len(users) == 0:
		err := kind.in(shared.Namespace).Delete(ctx, shared.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &state.uid}})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete %s: %w", shared, err)
		}
	}
	return nil
}
