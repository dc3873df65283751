package bundle

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/render"
)

// ReadHelm finds which Helm the installed Fleet renders with. Without Fleet, it is the newest.
func ReadHelm(ctx context.Context, management client.Reader) (render.Helm, error) {
	const name = "bundles.fleet.cattle.io"
	crd := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}}
	if err := management.Get(ctx, client.ObjectKey{Name: name}, crd); client.IgnoreNotFound(err) != nil {
		return render.Helm42, fmt.Errorf("read CRD %s, which shows the Helm that Fleet renders with: %w", name, err)
	}
	return helmOf(crd), nil
}

// LacksHelmOps reports whether Fleet is older than 0.13.
func LacksHelmOps(mapper meta.RESTMapper) bool {
	_, err := mapper.RESTMapping(schema.GroupKind{Group: "fleet.cattle.io", Kind: "HelmOp"})
	return meta.IsNoMatchError(err)
}

// helmOf goes by fields that came with each Helm, because Fleet publishes its version nowhere that every install has.
func helmOf(bundles *unstructured.Unstructured) render.Helm {
	versions, _, _ := unstructured.NestedFieldNoCopy(bundles.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, version := range list {
		fields, _ := version.(map[string]any)
		spec, _, _ := unstructured.NestedMap(fields, "schema", "openAPIV3Schema", "properties", "spec", "properties")
		switch {
		case spec == nil || spec["targetCustomizationMode"] != nil: // 0.16
		case spec["overwrites"] != nil: // 0.15
			return render.Helm41
		default:
			return render.Helm3
		}
	}
	return render.Helm42
}
