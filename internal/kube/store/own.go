package store

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Own reads a ConfigMap or Secret beside a Cluster. The content of one that lacks the label is never fetched.
func (s *Store) Own(ctx context.Context, kind, namespace, name string) (revision.Source, error) {
	source, key := revision.Source{Kind: kind, Namespace: namespace, Name: name}, types.NamespacedName{Namespace: namespace, Name: name}
	var object client.Object = Metadata(kind)
	err := s.metadata.Get(ctx, key, object)
	if err == nil && revision.OwnSource(kind, object).Labelled {
		if last, ok := s.own.Get(source.String()); ok && last.version == object.GetResourceVersion() {
			return last.data, nil
		}
		if object = (&corev1.ConfigMap{}); kind == revision.KindSecret {
			object = &corev1.Secret{}
		}
		err = s.live.Get(ctx, key, object)
	}
	s.own.Remove(source.String())
	if client.IgnoreNotFound(err) != nil {
		return source, ReadError{fmt.Errorf("read %s: %w", source, err)}
	}
	if err == nil {
		// The label is checked again on what was fetched: the cache may be behind.
		if source = revision.OwnSource(kind, object); source.Labelled {
			s.own.Add(source.String(), versioned[revision.Source]{object.GetResourceVersion(), source})
		}
	}
	return source, nil
}
