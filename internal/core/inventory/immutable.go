package inventory

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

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
