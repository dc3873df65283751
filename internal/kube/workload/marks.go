package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// Mark adds labels and annotations to those of the objects that exist.
func (c *Client) Mark(ctx context.Context, refs []inventory.Ref, marks Marks) error {
	metadata := map[string]map[string]string{"labels": marks.Labels, "annotations": marks.Annotations}
	maps.DeleteFunc(metadata, func(_ string, values map[string]string) bool { return len(values) == 0 })
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return err
	}
	return c.onEach(ctx, "mark", refs, func(resource dynamic.ResourceInterface, name string) error {
		_, err := resource.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager + "-marks"})
		return err
	})
}

const keepAnnotation = "helm.sh/resource-policy"

// Protect keeps a Helm upgrade from deleting objects that leave its release.
func (c *Client) Protect(ctx context.Context, refs []inventory.Ref) error {
	return c.Mark(ctx, refs, Marks{Annotations: map[string]string{keepAnnotation: "keep"}})
}

// Delete deletes those of the objects that exist.
func (c *Client) Delete(ctx context.Context, refs []inventory.Ref) error {
	background := metav1.DeletePropagationBackground
	return c.onEach(ctx, "delete", refs, func(resource dynamic.ResourceInterface, name string) error {
		return resource.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: &background})
	})
}

// Remaining lists those of the objects that exist and that Helm has not been told to keep.
func (c *Client) Remaining(ctx context.Context, refs []inventory.Ref) (remaining []inventory.Ref, objects []*unstructured.Unstructured, err error) {
	all, err := c.GetAll(ctx, refs)
	for i, object := range all {
		if object != nil && object.GetAnnotations()[keepAnnotation] != "keep" {
			remaining, objects = append(remaining, refs[i]), append(objects, object)
		}
	}
	return remaining, objects, err
}

func (c *Client) onEach(ctx context.Context, verb string, refs []inventory.Ref, act func(dynamic.ResourceInterface, string) error) error {
	return each(len(refs), func(i int) error {
		resource, err := c.resource(ctx, refs[i])
		if err == nil {
			err = c.check(ctx, act(resource, refs[i].Name))
		}
		if err != nil && !errors.Is(err, errNoKind) && !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s %s: %w", verb, refs[i].Describe(), err)
		}
		return nil
	})
}
