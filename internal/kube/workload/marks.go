package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// Delete deletes those of the objects that exist.
func (c *Client) Delete(ctx context.Context, refs []inventory.Ref) error {
	background := metav1.DeletePropagationBackground
	return c.onEach(ctx, "delete", refs, func(resource dynamic.ResourceInterface, name string) error {
		return resource.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: &background})
	})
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
