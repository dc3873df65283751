package store

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/revision"
)

// moveLabel makes clusterctl move take an object along. An owner reference would too, but would delete it with the set.
const moveLabel = "clusterctl.cluster.x-k8s.io/move"

// MarkForMove labels those of a set's sources that exist, so that they travel with it.
func (s *Store) MarkForMove(ctx context.Context, namespace string, sources []revision.Reference) error {
	for _, source := range sources {
		kind := "ConfigMap"
		if source.Secret {
			kind = "Secret"
		}
		object, key := Metadata(kind), types.NamespacedName{Namespace: namespace, Name: source.Name}
		err := s.metadata.Get(ctx, key, object)
		if _, marked := object.Labels[moveLabel]; err == nil && !marked {
			err = s.metadata.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+moveLabel+`":""}}}`)))
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("label %s %s for clusterctl move: %w", kind, key, err)
		}
	}
	return nil
}
