package convert

import (
	"fmt"

	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
)

// YAML writes the objects as a stream for Git, each set after its Addons.
func (r Result) YAML() ([]byte, error) {
	var objects []any
	for _, set := range r.Sets {
		for _, addon := range r.Addons {
			if addon.Namespace == set.Namespace && addon.Annotations[resourceset.FromAnnotation] == set.Annotations[resourceset.FromAnnotation] {
				objects = append(objects, addon)
			}
		}
		objects = append(objects, set)
	}
	var stream []byte
	for _, object := range objects {
		document, err := manifest.MarshalYAML(object)
		if err != nil {
			return nil, fmt.Errorf("write the result as YAML: %w", err)
		}
		stream = append(append(stream, "---\n"...), document...)
	}
	return stream, nil
}
