package capi

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// +kubebuilder:rbac:groups=addons.cluster.x-k8s.io,resources=clusterresourcesets,verbs=list;watch

const resourceSetCRD = "clusterresourcesets.addons.cluster.x-k8s.io"

// ResourceSets lists the ClusterResourceSets beside a cluster by name, and has Changes follow them.
// There are none if their CRD is not installed. They are the cache's own and must not be changed.
func (s *Source) ResourceSets(ctx context.Context, cluster types.NamespacedName) ([]*unstructured.Unstructured, error) {
	store, err := s.kinds.store(ctx, cluster, subject{crd: resourceSetCRD, namespace: cluster.Namespace})
	if store == nil {
		return nil, err
	}
	var sets []*unstructured.Unstructured
	for _, item := range store.List() {
		if set, ok := item.(*unstructured.Unstructured); ok && set.GetNamespace() == cluster.Namespace {
			sets = append(sets, set)
		}
	}
	slices.SortFunc(sets, func(a, b *unstructured.Unstructured) int { return strings.Compare(a.GetName(), b.GetName()) })
	return sets, nil
}
