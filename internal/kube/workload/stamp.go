package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// withMarks appends an object's JSON with labels and annotations added. It reads no further than the metadata:
// the rest of a CRD can be a megabyte, and is the same for every cluster.
func withMarks(to, object []byte, marks Marks) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	for decoder.More() {
		var value json.RawMessage
		key, err := decoder.Token()
		if err := errors.Join(err, decoder.Decode(&value)); err != nil {
			return nil, err
		}
		if key == "metadata" {
			end := int(decoder.InputOffset())
			marked, err := markedMetadata(value, marks)
			if err != nil {
				return nil, err
			}
			return append(append(append(slices.Grow(to, len(object)+len(marked)), object[:end-len(value)]...), marked...), object[end:]...), nil
		}
	}
	return nil, errors.New("it has no metadata")
}

func markedMetadata(text []byte, marks Marks) ([]byte, error) {
	var metadata map[string]any
	if err := utiljson.Unmarshal(text, &metadata); err != nil {
		return nil, err
	}
	object := unstructured.Unstructured{Object: map[string]any{"metadata": metadata}}
	if len(marks.Labels) > 0 {
		object.SetLabels(labels.Merge(object.GetLabels(), marks.Labels))
	}
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), marks.Annotations))
	return json.Marshal(metadata)
}
