package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// Label makes marks the add-on's labels and annotations on a Namespace, which it creates if need be.
// Each add-on is a field manager of its own, so a key goes only when nobody else has set it too.
func (c *Client) Label(ctx context.Context, addon, namespace string, marks Marks) error {
	object := namespaceObject(namespace)
	live, err := c.Get(ctx, object.Ref)
	if err != nil {
		return err
	}
	if live == nil || live.GetAnnotations()[inventory.OwnerAnnotation] == addon {
		// If a later step delivers this Namespace, it must not take it for a stranger's.
		marks.Annotations = labels.Merge(marks.Annotations, map[string]string{inventory.OwnerAnnotation: addon})
	}
	wanted, _ := object.Unstructured() // it is well formed
	wanted.SetLabels(marks.Labels)
	wanted.SetAnnotations(marks.Annotations)
	_, err = c.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).
		Apply(ctx, namespace, wanted, metav1.ApplyOptions{FieldManager: fieldManager + "-namespace-" + addon, Force: true})
	if err != nil {
		return fmt.Errorf("label Namespace %s: %w", namespace, c.check(ctx, err))
	}
	return nil
}
