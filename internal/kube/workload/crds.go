package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/fitout-dev/fitout/internal/core/render"
)

// UpgradeCRDs creates or replaces the objects of a chart's crds folders, and returns once they are served.
func (c *Client) UpgradeCRDs(ctx context.Context, objects []render.Object) error {
	defer c.Close()
	return each(len(objects), func(i int) error {
		resource, err := c.resource(ctx, objects[i].Ref)
		if err == nil {
			err = retry.RetryOnConflict(retry.DefaultBackoff, func() error { return upgradeCRD(ctx, resource, objects[i]) })
		}
		if err != nil {
			return fmt.Errorf("upgrade %s: %w", objects[i].Describe(), c.check(ctx, err))
		}
		return nil
	})
}

func upgradeCRD(ctx context.Context, resource dynamic.ResourceInterface, object render.Object) error {
	wanted, err := object.Unstructured()
	if err != nil {
		return err
	}
	live, err := resource.Get(ctx, object.Name, metav1.GetOptions{})
	if err == nil {
		_, err = resource.Update(ctx, upgraded(live, wanted), metav1.UpdateOptions{FieldManager: fieldManager})
	}
	if !apierrors.IsNotFound(err) {
		return err
	}
	if _, err = resource.Create(ctx, wanted, metav1.CreateOptions{FieldManager: fieldManager}); err != nil || !object.IsCRD() {
		return err
	}
	// If it takes longer, the agent's next try finds it.
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, crdWait, true, func(ctx context.Context) (bool, error) {
		live, err := resource.Get(ctx, object.Name, metav1.GetOptions{})
		return err == nil && slices.ContainsFunc(listAt(live, "status", "conditions"), func(condition map[string]any) bool {
			return condition["type"] == "Established" && condition["status"] == "True"
		}), err
	})
	return nil
}

// upgraded is a CRD's Replacement, with what its stored objects need: their versions, and a conversion that an operator has set up.
func upgraded(live, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	result := Replacement(live, wanted)
	spec, isCRD := result.Object["spec"].(map[string]any)
	if !isCRD || live.GetKind() != "CustomResourceDefinition" {
		return result
	}
	switch strategy, _, _ := unstructured.NestedString(wanted.Object, "spec", "conversion", "strategy"); strategy {
	case "":
		spec["conversion"], _, _ = unstructured.NestedFieldCopy(live.Object, "spec", "conversion")
	case "None":
		unstructured.RemoveNestedField(spec, "conversion", "webhook")
	}
	stored, _, _ := unstructured.NestedStringSlice(live.Object, "status", "storedVersions")
	for _, version := range listAt(live, "spec", "versions") {
		name, _ := version["name"].(string)
		if slices.Contains(stored, name) && !slices.ContainsFunc(listAt(wanted, "spec", "versions"), func(v map[string]any) bool { return v["name"] == name }) {
			version["storage"] = false
			versions, _ := spec["versions"].([]any)
			spec["versions"] = append(versions, version)
		}
	}
	return result
}

// listAt returns copies of the mappings in a list.
func listAt(object *unstructured.Unstructured, path ...string) (items []map[string]any) {
	list, _, _ := unstructured.NestedSlice(object.Object, path...)
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, fields)
		}
	}
	return items
}
