package cluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // Cluster API before 1.11 serves nothing newer.
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/webhooks/conversion"
)

// Decode reads a Cluster of v1beta2 or v1beta1 into the v1beta2 shape.
func Decode(u *unstructured.Unstructured) (*clusterv1.Cluster, error) {
	c, err := decodeEither(u, FromV1Beta1)
	if err != nil {
		return nil, fmt.Errorf("Cluster %s/%s: %w", u.GetNamespace(), u.GetName(), err)
	}
	return c, nil
}

// FromV1Beta1 converts a Cluster to the v1beta2 shape. The result shares memory with old, which may be changed.
func FromV1Beta1(old *clusterv1beta1.Cluster) (*clusterv1.Cluster, error) {
	c := &clusterv1.Cluster{}
	if err := conversion.ConvertClusterV1Beta1ToHub(context.Background(), old, c); err != nil {
		return nil, fmt.Errorf("convert from v1beta1: %w", err)
	}
	c.SetGroupVersionKind(clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind))
	// The conversion goes by controlPlaneReady, which some providers set only once the cluster has a network.
	for _, condition := range old.Status.Conditions {
		if condition.Type == clusterv1beta1.ControlPlaneInitializedCondition && condition.Status == corev1.ConditionTrue {
			c.Status.Initialization.ControlPlaneInitialized = new(true)
		}
	}
	return c, nil
}

func decodeClass(u *unstructured.Unstructured) (*clusterv1.ClusterClass, error) {
	return decodeEither(u, func(old *clusterv1beta1.ClusterClass) (*clusterv1.ClusterClass, error) {
		class := &clusterv1.ClusterClass{}
		return class, conversion.ConvertClusterClassV1Beta1ToHub(context.Background(), old, class)
	})
}

// decodeEither goes through JSON because that decoder's errors name the field.
func decodeEither[Old, New any](u *unstructured.Unstructured, convert func(*Old) (*New, error)) (*New, error) {
	text, err := json.Marshal(u.Object)
	if err != nil {
		return nil, err
	}
	switch u.GetAPIVersion() {
	case clusterv1.GroupVersion.String():
		current := new(New)
		return current, json.Unmarshal(text, current)
	case clusterv1beta1.GroupVersion.String():
		old := new(Old)
		if err := json.Unmarshal(text, old); err != nil {
			return nil, err
		}
		return convert(old)
	}
	return nil, fmt.Errorf("apiVersion %q is not supported; use %s or %s",
		u.GetAPIVersion(), clusterv1.GroupVersion, clusterv1beta1.GroupVersion)
}

// ClassOf returns the Cluster's ClusterClass, if it has one.
func ClassOf(c *clusterv1.Cluster) (types.NamespacedName, bool) {
	if c.Spec.Topology.ClassRef.Name == "" {
		return types.NamespacedName{}, false
	}
	return c.GetClassKey(), true
}

// Paused says whether Cluster API's field or annotation pauses the Cluster.
func Paused(c *clusterv1.Cluster) bool {
	_, annotated := c.Annotations[clusterv1.PausedAnnotation]
	return annotated || c.Spec.Paused != nil && *c.Spec.Paused
}

// DeleteForMoveAnnotation is put on an object by clusterctl just before it deletes the copy that it has moved.
const DeleteForMoveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"

// IsCluster reports whether an object is a Cluster of Cluster API's, in any version.
func IsCluster(u *unstructured.Unstructured) bool {
	return u.GroupVersionKind().GroupKind() == clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind).GroupKind()
}
