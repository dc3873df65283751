package store

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/fleet/bundle"
)

// Bundle returns a Bundle's content, or nil if it does not exist.
func (s *Store) Bundle(ctx context.Context, key types.NamespacedName) (*revision.SourceBundle, error) {
	if last, ok := s.bundles.Get(key); ok && s.BundleVersion != nil && last.version == s.BundleVersion(key) {
		return last.data, nil
	}
	s.bundles.Remove(key)
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(bundle.Kind)
	if err := s.live.Get(ctx, key, object); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, ReadError{fmt.Errorf("read Bundle %s: %w", key, err)}
	}
	source, err := bundle.Read(object, func(name string) (map[string][]byte, error) {
		return s.Secret(ctx, types.NamespacedName{Namespace: key.Namespace, Name: name})
	})
	if err == nil {
		s.bundles.Add(key, versioned[*revision.SourceBundle]{object.GetResourceVersion(), source})
	}
	return source, err
}

// Bundle returns a Bundle's content, or nil.
func (l *Library) Bundle(name string) (*revision.SourceBundle, error) {
	source, err := l.store.Bundle(l.ctx, types.NamespacedName{Namespace: l.namespace, Name: name})
	if errors.As(err, &ReadError{}) {
		l.Err = err
	}
	return source, err
}
