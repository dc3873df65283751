package workload

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/fitout-dev/fitout/internal/core/render"
)

// Replace makes an object exactly what is wanted and keeps its UID. One that does not exist is left to whoever installs it.
func (c *Client) Replace(ctx context.Context, object render.Object) error {
	if _, _, err := c.replace(ctx, object, nil); err != nil {
		return fmt.Errorf("replace %s: %w", object.Describe(), err)
	}
	return nil
}

// Rehearsal is an API server's answer to a dry run.
type Rehearsal struct {
	// Live is the object as it is, and After as it would be stored, defaults included. Both are nil if it does not exist.
	Live, After *unstructured.Unstructured
	// Served says that the cluster has the kind.
	Served bool
}

// Rehearse tries out an object, and changes nothing. If someone creates, edits or deletes it meanwhile, that is no refusal: it looks again.
func (c *Client) Rehearse(ctx context.Context, object render.Object) (r Rehearsal, err error) {
	overtaken := func(err error) bool {
		return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
	}
	err = retry.OnError(retry.DefaultBackoff, overtaken, func() (err error) {
		r.Served = true
		if r.Live, r.After, err = c.rehearseUpdate(ctx, object); r.Live == nil && err == nil {
			r.Served, err = c.rehearseCreate(ctx, object)
		}
		return err
	})
	return r, err
}

func (c *Client) rehearseUpdate(ctx context.Context, object render.Object) (live, after *unstructured.Unstructured, err error) {
	dryRun := []string{metav1.DryRunAll}
	live, after, err = c.replace(ctx, object, dryRun)
	if !apierrors.IsInvalid(err) {
		return live, after, err
	}
	// A claim or a Job cannot lose what Kubernetes has added to it, and Helm would only patch it.
	resource, err := c.resource(ctx, object.Ref)
	if err != nil {
		return live, nil, err
	}
	patchType := types.MergePatchType
	if _, builtin := object.BuiltinScope(); builtin && !object.IsCRD() {
		patchType = types.StrategicMergePatchType
	}
	after, err = resource.Patch(ctx, object.Name, patchType, object.JSON, metav1.PatchOptions{DryRun: dryRun, FieldManager: fieldManager})
	return live, after, c.check(ctx, err)
}

func (c *Client) rehearseCreate(ctx context.Context, object render.Object) (served bool, err error) {
	resource, err := c.resource(ctx, object.Ref)
	if errors.Is(err, errNoKind) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	wanted, err := object.Unstructured()
	if err != nil {
		return true, err
	}
	_, err = resource.Create(ctx, wanted, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: fieldManager})
	if apierrors.IsNotFound(err) {
		return true, nil // its namespace may come with it
	}
	return true, c.check(ctx, err)
}

func (c *Client) replace(ctx context.Context, object render.Object, dryRun []string) (live, after *unstructured.Unstructured, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var err error
		if live, err = c.Get(ctx, object.Ref); live == nil {
			return err
		}
		wanted, err := object.Unstructured()
		if err != nil {
			return err
		}
		resource, err := c.resource(ctx, object.Ref)
		if err != nil {
			return err
		}
		if wanted = Replacement(live, wanted); equality.Semantic.DeepEqual(live, wanted) {
			after = live
			return nil
		}
		after, err = resource.Update(ctx, wanted, metav1.UpdateOptions{DryRun: dryRun, FieldManager: fieldManager})
		return c.check(ctx, err)
	})
	return live, after, err
}

// Replacement is the wanted object with what belongs to the live one: its metadata and status,
// and the fields that Kubernetes or a controller fills in when a manifest leaves them out.
func Replacement(live, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	live, result := live.DeepCopy(), wanted.DeepCopy()
	result.Object["metadata"] = live.Object["metadata"]
	if len(wanted.GetLabels()) > 0 {
		result.SetLabels(labels.Merge(live.GetLabels(), wanted.GetLabels()))
	}
	if len(wanted.GetAnnotations()) > 0 {
		result.SetAnnotations(labels.Merge(live.GetAnnotations(), wanted.GetAnnotations()))
	}
	delete(result.Object, "status")
	for _, path := range filledIn(live) {
		value, found, _ := unstructured.NestedFieldNoCopy(live.Object, path...)
		if own, _, _ := unstructured.NestedFieldNoCopy(result.Object, path...); found && own == nil {
			_ = unstructured.SetNestedField(result.Object, value, path...) // under a null it stays out, and shows as a difference
		}
	}
	liveHooks, _ := live.Object["webhooks"].([]any)
	wantedHooks, _ := result.Object["webhooks"].([]any)
	for i := range min(len(liveHooks), len(wantedHooks)) {
		from, _ := liveHooks[i].(map[string]any)
		to, _ := wantedHooks[i].(map[string]any)
		bundle, _, _ := unstructured.NestedString(from, "clientConfig", "caBundle")
		if config, ok := to["clientConfig"].(map[string]any); ok && bundle != "" && config["caBundle"] == nil {
			config["caBundle"] = bundle
		}
	}
	return result
}

func filledIn(live *unstructured.Unstructured) [][]string {
	paths := [][]string{
		{"status"}, {"spec", "replicas"}, {"spec", "caBundle"}, {"spec", "conversion", "webhook", "clientConfig", "caBundle"},
		{"spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"},
	}
	switch {
	case live.GetKind() == "ServiceAccount":
		return append(paths, []string{"secrets"}, []string{"imagePullSecrets"})
	case live.Object["aggregationRule"] != nil:
		return append(paths, []string{"rules"})
	case live.Object["type"] == "kubernetes.io/service-account-token":
		return append(paths, []string{"data"})
	}
	return paths
}
