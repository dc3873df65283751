// Package v1alpha1 holds fitout's API: Addon, AddonSet and ClusterAddons.
// +kubebuilder:object:generate=true
// +groupName=fitout.cluster.x-k8s.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "fitout.cluster.x-k8s.io", Version: "v1alpha1"}

// AddToScheme registers the kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Addon{}, &AddonList{}, &AddonSet{}, &AddonSetList{}, &ClusterAddons{}, &ClusterAddonsList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
