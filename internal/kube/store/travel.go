package store

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/revision"
)

// MarkForMove labels those of a set's sources that exist, so that they travel with it.
func (s *Store) MarkForMove(ctx context.Context, namespace string, sources []revision.Reference) error {
	for _, source := range sources {
		object, key := Metadata(source.Kind), types.NamespacedName{Namespace: namespace, Name: source.Name}
		err := s.metadata.Get(ctx, key, object)
		if _, marked := object.Labels[revision.MoveLabel]; err == nil && !marked {
			err = s.metadata.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+revision.MoveLabel+`":""}}}`)))
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("label %s %s for clusterctl move: %w", source.Kind, key, err)
		}
	}
	return nil
}
