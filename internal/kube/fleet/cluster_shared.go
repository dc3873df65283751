package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

func summarizeShared(object *unstructured.Unstructured) sharedState {
	_, ours := object.GetLabels()[sharedLabel]
	return sharedState{Shared{object.GetKind(), object.GetNamespace(), object.GetName()}, object.GetUID(), ours}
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

func (s Shared) objectFor(user Cluster) *unstructured.Unstructured {
	object := emptyObject(s.Kind, s.Namespace, s.Name)
	object.SetLabels(map[string]string{sharedLabel: "true"})
	if class := user.class.Class; s.Kind == kindGroup {
		labels := map[string]any{caapfClassLabel: classLabelValue(class.Name), caapfClassNamespaceLabel: class.Namespace}
		object.Object["spec"] = map[string]any{"selector": map[string]any{"matchLabels": labels}}
		return object
	}
	object.Object["namespaceSelector"] = map[string]any{"matchLabels": map[string]any{corev1.LabelMetadataName: user.Namespace}}
	object.Object["bundleSelector"] = map[string]any{"matchExpressions": []any{
		map[string]any{"key": v1alpha1.ClusterNamespaceLabel, "operator": string(metav1.LabelSelectorOpDoesNotExist)},
	}}
	return object
}

// sharedUsers counts the Fleet Clusters that need each object, so that a change to one of them does not walk the rest.
type sharedUsers struct {
	sync.Mutex
	counts map[Shared]int
}

func (u *sharedUsers) add(shared Shared, n int) int {
	u.Lock()
	defer u.Unlock()
	if u.counts == nil {
		u.counts = map[Shared]int{}
	}
	if u.counts[shared] += n; u.counts[shared] == 0 {
		delete(u.counts, shared)
	}
	return u.counts[shared]
}

// OnSharedChange calls back with each object that SyncShared may have to create or delete, starting with all there are.
// Call it once.
func (c *Clusters) OnSharedChange(callback func(Shared)) error {
	errs := []error{c.clusters.onChange(func(before, after *Cluster) {
		old, needed := before.needs(), after.needs()
		if slices.Equal(old, needed) {
			return
		}
		for _, shared := range needed {
			c.users.add(shared, 1)
			callback(shared)
		}
		for _, shared := range old {
			c.users.add(shared, -1)
			callback(shared)
		}
	})}
	for _, kind := range c.shared {
		errs = append(errs, onSummaryChange(kind, func(state sharedState) { callback(state.Shared) }))
	}
	return errors.Join(errs...)
}

// SyncShared creates an object that is needed and absent, and deletes one of fitout's that is not needed.
// It never edits one, so whoever else does has the last word.
func (c *Clusters) SyncShared(ctx context.Context, shared Shared) error {
	kind := c.shared[shared.Kind]
	state, exists := kind.get(shared.Namespace, shared.Name)
	if exists && (!state.ours || c.users.add(shared, 0) > 0) {
		return nil
	}
	// The counts trail the cache, so the cache has the last word before a write.
	users := c.clusters.find(shared.String())
	resource := kind.resource.Namespace(shared.Namespace)
	switch {
	case !exists && len(users) > 0:
		created, err := resource.Create(ctx, shared.objectFor(users[0]), metav1.CreateOptions{FieldManager: FieldManager})
		if err == nil {
			kind.catchUp(ctx, created)
		} else if !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create %s: %w", shared, err)
		}
	case exists && len(users) == 0:
		err := resource.Delete(ctx, shared.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &state.uid}})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete %s: %w", shared, err)
		}
	}
	return nil
}
