package workload

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/inventory"
	"github.com/fitout-dev/fitout/internal/render"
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
			if fields := ImmutableChanges(live[i], wanted); len(fields) > 0 {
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

// immutableFields lists what the API server refuses to change in objects of a kind.
func immutableFields(object *unstructured.Unstructured) []string {
	switch object.GroupVersionKind().GroupKind().String() {
	case "Deployment.apps", "DaemonSet.apps", "ReplicaSet.apps":
		return []string{"spec.selector"}
	case "StatefulSet.apps":
		return []string{"spec.selector", "spec.serviceName", "spec.podManagementPolicy"}
	case "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return []string{"roleRef.kind", "roleRef.name"}
	case "StorageClass.storage.k8s.io":
		return []string{"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"}
	case "CSIDriver.storage.k8s.io":
		return []string{"spec.attachRequired", "spec.volumeLifecycleModes"}
	case "PriorityClass.scheduling.k8s.io":
		return []string{"value", "preemptionPolicy"}
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return []string{"spec.scope", "spec.names.kind"}
	case "PersistentVolumeClaim":
		return []string{"spec.accessModes", "spec.storageClassName", "spec.volumeMode"}
	case "IngressClass.networking.k8s.io":
		return []string{"spec.controller"}
	case "RuntimeClass.node.k8s.io":
		return []string{"handler"}
	case "Service":
		return []string{"spec.clusterIP"}
	case "Secret", "ConfigMap":
		if object.Object["immutable"] == true {
			return []string{"type", "data", "binaryData"}
		}
		return []string{"type"}
	}
	return nil
}

// ImmutableChanges lists the fields that both objects set, that differ, and that cannot be changed in place.
func ImmutableChanges(before, after *unstructured.Unstructured) []string {
	var changed []string
	for _, field := range immutableFields(before) {
		path := strings.Split(field, ".")
		old, _, _ := unstructured.NestedFieldNoCopy(before.Object, path...)
		wanted, _, _ := unstructured.NestedFieldNoCopy(after.Object, path...)
		if old != nil && wanted != nil && wanted != "" && !equality.Semantic.DeepEqual(old, wanted) {
			changed = append(changed, field)
		}
	}
	return changed
}
