package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/retry"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
)

const (
	// targetAnnotation says which target a directly created object was last written from.
	targetAnnotation = v1alpha1.Prefix + "created-from"
	// crdWait is how long a new CRD may take to be served.
	crdWait = 10 * time.Second
)

// Marks are labels and annotations to add to an object.
type Marks struct{ Labels, Annotations map[string]string }

// Direct is an add-on to be installed without Fleet.
type Direct struct {
	Addon, Target string
	Releases      []render.Release
	// Marks returns what the objects of a step get, so that Fleet adopts them.
	Marks func(step string) Marks
	// Delivered reports whether an object came from this add-on through Fleet. If it is not nil, such objects are changed too.
	Delivered func(*unstructured.Unstructured) bool
}

// Install creates an add-on's objects, with no hooks and no waiting for readiness. It can be run again after any failure.
// It changes an existing object only if fitout put it there.
func (c *Client) Install(ctx context.Context, direct Direct) error {
	defer c.Close()
	type item struct {
		render.Object
		step string
	}
	var first, rest []item
	namespaces := sets.New[string]()
	for _, release := range direct.Releases {
		namespaces.Insert(release.Namespace)
		for _, object := range release.Objects {
			if object.IsCRD() || object.IsNamespace() {
				first = append(first, item{object, release.Step})
			} else {
				rest = append(rest, item{object, release.Step})
			}
		}
	}
	for _, object := range first {
		if object.IsNamespace() {
			namespaces.Delete(object.Name)
		}
	}
	// Helm creates a release's namespace when no manifest does.
	for _, name := range sets.List(namespaces.Delete(metav1.NamespaceSystem, metav1.NamespaceDefault)) {
		first = append(first, item{Object: namespaceObject(name)})
	}
	for _, items := range [][]item{first, rest} {
		err := each(len(items), func(i int) error {
			if err := c.put(ctx, direct, items[i].Object, items[i].step); err != nil {
				return fmt.Errorf("create %s: %w", items[i].Describe(), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func namespaceObject(name string) render.Object {
	body := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, name)
	return render.Object{Ref: inventory.Ref{APIVersion: "v1", Kind: "Namespace", Name: name}, JSON: body}
}

func (c *Client) put(ctx context.Context, direct Direct, object render.Object, step string) error {
	var marks Marks
	if step != "" {
		marks = direct.Marks(step)
	}
	marks.Annotations = labels.Merge(marks.Annotations, map[string]string{inventory.OwnerAnnotation: direct.Addon, targetAnnotation: direct.Target})
	var err error
	if object.JSON, err = withMarks(object.JSON, marks); err != nil {
		return err
	}
	// A CRD that was created a moment ago is not served at once.
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, crdWait, true, func(context.Context) (bool, error) {
		err = c.create(ctx, object.Ref, object.JSON)
		_, builtin := object.BuiltinScope()
		return builtin || !errors.Is(err, errNoKind) && !apierrors.IsMethodNotSupported(err), nil
	}) // err holds the last try's result
	if !apierrors.IsAlreadyExists(err) {
		return c.check(ctx, err)
	}
	// A rescue may be a rollback, which leaves newer CRDs. Any other has had them upgraded.
	if step == "" || object.InCRDs && direct.Delivered != nil {
		return nil
	}
	wanted, err := object.Unstructured()
	if err != nil {
		return err
	}
	delete(wanted.Object, "status")
	resource, err := c.resource(ctx, object.Ref)
	if err != nil {
		return err
	}
	return c.check(ctx, retry.RetryOnConflict(retry.DefaultBackoff, func() error { return update(ctx, resource, direct, wanted) }))
}

// update makes one of fitout's objects what is wanted, and removes the fields that fitout or Fleet set before.
func update(ctx context.Context, resource dynamic.ResourceInterface, direct Direct, wanted *unstructured.Unstructured) error {
	live, err := resource.Get(ctx, wanted.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	annotations := live.GetAnnotations()
	stamped := annotations[inventory.OwnerAnnotation] == direct.Addon
	if direct.Delivered == nil && (!stamped || annotations[targetAnnotation] == direct.Target) {
		return nil
	}
	if !stamped && !direct.Delivered(live) {
		return nil
	}
	// Applying removes only what the applier owns, so first take over what Create and the agent's Helm own.
	handover, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(fieldManager, "fleetagent", "helm"), fieldManager)
	if err == nil && handover != nil {
		_, err = resource.Patch(ctx, live.GetName(), types.JSONPatchType, handover, metav1.PatchOptions{})
	}
	if err != nil {
		return err
	}
	wanted = wanted.DeepCopy()
	keepHelmMarks(live, wanted)
	_, err = resource.Apply(ctx, live.GetName(), wanted, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	return err
}

// keepHelmMarks leaves the object in its release, and protected if it was.
func keepHelmMarks(live, wanted *unstructured.Unstructured) {
	annotations := wanted.GetAnnotations()
	for _, key := range []string{"meta.helm.sh/release-name", "meta.helm.sh/release-namespace", inventory.PolicyAnnotation} {
		if value, ok := live.GetAnnotations()[key]; ok {
			annotations[key] = value
		}
	}
	wanted.SetAnnotations(annotations)
	const managedBy = "app.kubernetes.io/managed-by"
	if value, ok := live.GetLabels()[managedBy]; ok {
		wanted.SetLabels(labels.Merge(wanted.GetLabels(), map[string]string{managedBy: value}))
	}
}
