package fleet

import (
	"encoding/json"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// GeneratedDocuments encodes a release's generated objects and hooks, for the agent to install in place of those that it generates.
func GeneratedDocuments(addon string, release render.Release) ([]byte, error) {
	objects := map[string]render.Object{}
	for _, object := range slices.Concat(release.Objects, release.Hooks) {
		if object.Generated == "" {
			continue
		}
		decoded, err := object.Unstructured()
		if err != nil {
			return nil, err
		}
		// This keeps the kustomization from patching it a second time.
		decoded.SetAnnotations(labels.Merge(decoded.GetAnnotations(), labels.Set{inventory.OwnerAnnotation: addon}))
		object.JSON, _ = decoded.MarshalJSON() // it came from JSON
		object.Secret = true
		objects[object.Generated] = object
	}
	return documents(objects, true)
}

// WithGenerated returns the release with the objects that GeneratedDocuments has encoded from an earlier render.
func WithGenerated(release render.Release, encoded []byte) (render.Release, error) {
	damaged := errors.New("it is damaged; delete it")
	var texts map[string]string
	if json.Unmarshal(encoded, &texts) != nil {
		return release, damaged
	}
	release.Objects = slices.Clone(release.Objects)
	for i, object := range release.Objects {
		if text, ok := texts[object.Generated]; ok {
			parsed, err := manifest.Parse([]byte(text))
			if err != nil || len(parsed) != 1 {
				return release, damaged
			}
			release.Objects[i].JSON = parsed[0].JSON
		}
	}
	return release, nil
}
