package capi

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=patch

// Annotate sets one annotation of a Cluster, or removes it if the value is empty. It owns nothing else, so it fights no other writer.
// A Cluster that has changed since it was read, perhaps to be paused, gives a conflict.
func (s *Source) Annotate(ctx context.Context, c *clusterv1.Cluster, key, value string) error {
	annotations := map[string]*string{key: nil}
	if value != "" {
		annotations[key] = &value
	}
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": c.ResourceVersion, "annotations": annotations}}) // it is all text
	object := s.NewCluster()
	object.SetNamespace(c.Namespace)
	object.SetName(c.Name)
	if err := s.manager.GetClient().Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), client.FieldOwner("fitout")); err != nil {
		return fmt.Errorf("write the annotation %s of Cluster %s/%s: %w", key, c.Namespace, c.Name, err)
	}
	return nil
}
