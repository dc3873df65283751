package workload

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// Mark adds labels and annotations to those of the objects that exist.
func (c *Client) Mark(ctx context.Context, refs []inventory.Ref, marks Marks) error {
	return c.onEach(ctx, "mark", refs, func(resource dynamic.ResourceInterface, name string) error {
		return patchMetadata(ctx, resource, name, marks.Labels, marks.Annotations)
	})
}

// Unmark takes the delivery marks off those of the objects that have any. Pod templates are not touched.
func (c *Client) Unmark(ctx context.Context, refs []inventory.Ref) error {
	return c.onEach(ctx, "unmark", refs, func(resource dynamic.ResourceInterface, name string) error {
		live, err := resource.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return patchMetadata(ctx, resource, name, removals(live.GetLabels()), removals(live.GetAnnotations()))
	})
}

func removals(values map[string]string) map[string]*string {
	keys := map[string]*string{}
	for key := range values {
		if inventory.IsDeliveryMark(key) {
			keys[key] = nil
		}
	}
	return keys
}

func patchMetadata[V string | *string](ctx context.Context, resource dynamic.ResourceInterface, name string, labels, annotations map[string]V) error {
	metadata := map[string]map[string]V{"labels": labels, "annotations": annotations}
	if maps.DeleteFunc(metadata, func(_ string, values map[string]V) bool { return len(values) == 0 }); len(metadata) == 0 {
		return nil
	}
	patch, _ := json.Marshal(map[string]any{"metadata": metadata}) // strings always encode
	_, err := resource.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager + "-marks"})
	return err
}

// Delete deletes those of the objects that exist.
func (c *Client) Delete(ctx context.Context, refs []inventory.Ref) error {
	background := metav1.DeletePropagationBackground
	return c.onEach(ctx, "delete", refs, func(resource dynamic.ResourceInterface, name string) error {
		return resource.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: &background})
	})
}

func (c *Client) onEach(ctx context.Context, verb string, refs []inventory.Ref, act func(dynamic.ResourceInterface, string) error) error {
	return each(len(refs), func(i int) error { return c.onOne(ctx, verb, refs[i], act) })
}

// withMarks adds labels and annotations to an object's JSON. Only the metadata is decoded: the rest of a CRD can be a megabyte.
func withMarks(text []byte, marks Marks) ([]byte, error) {
	var object struct {
		Metadata struct {
			Labels      map[string]string `json:"labels,omitempty"`
			Annotations map[string]string `json:"annotations,omitempty"`
			Rest        jsontext.Value    `json:",embed"`
		} `json:"metadata"`
		Rest jsontext.Value `json:",embed"`
	}
	if err := jsonv2.Unmarshal(text, &object); err != nil {
		return nil, errors.New("its labels and annotations are not all text; quote them")
	}
	metadata := &object.Metadata
	metadata.Labels, metadata.Annotations = labels.Merge(metadata.Labels, marks.Labels), labels.Merge(metadata.Annotations, marks.Annotations)
	return jsonv2.Marshal(object)
}
