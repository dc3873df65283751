package workload

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// Findings are what is already on a cluster where an add-on is about to go.
type Findings struct {
	// Foreign exist and are not fitout's. Namespaces are listed apart.
	Foreign    []inventory.Ref
	Namespaces []string
	Rivals     []inventory.Ref
	// Immutable names each object that cannot be changed into the add-on's, with the field.
	Immutable []string
	// Own says that some objects are fitout's, from an earlier record of this cluster.
	Own bool
}

// Look reads the cluster before Helm's takeOwnership can take anything. own reports whether an object is this add-on's.
func (c *Client) Look(ctx context.Context, objects []render.Object, rivals []inventory.Ref, own func(*unstructured.Unstructured) bool) (Findings, error) {
	refs := make([]inventory.Ref, len(objects))
	for i, object := range objects {
		refs[i] = object.Ref
	}
	live, err := c.getNew(ctx, append(refs, rivals...))
	if err != nil {
		return Findings{}, err
	}
	var found Findings
	for i, object := range objects {
		switch {
		case live[i] == nil:
		case own(live[i]):
			found.Own = true
		case object.IsNamespace():
			found.Namespaces = append(found.Namespaces, object.Name)
		default:
			found.Foreign = append(found.Foreign, object.Ref)
			wanted, err := object.Unstructured()
			if err != nil {
				return Findings{}, err
			}
			if fields := inventory.ImmutableChanges(live[i], wanted); len(fields) > 0 {
				found.Immutable = append(found.Immutable, object.Describe()+" ("+strings.Join(fields, ", ")+")")
			}
		}
	}
	if found.Own {
		// Nothing marks the CRDs in a chart's crds folder, so beside fitout's other objects they count as its own.
		found.Foreign = slices.DeleteFunc(found.Foreign, inventory.Ref.IsCRD)
	}
	for i, rival := range rivals {
		if object := live[len(objects)+i]; object != nil && !own(object) {
			found.Rivals = append(found.Rivals, rival)
		}
	}
	return found, nil
}
