// Package store reads ConfigMaps and Secrets from the management cluster, and keeps revisions there.
package store

import (
	"context"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Store reads an object's content only when its metadata shows a change, so that no unrelated Secret is ever held.
type Store struct {
	// metadata is a client whose cache holds metadata alone.
	metadata client.Client
	live     client.Reader

	configMaps *lru.Cache[types.NamespacedName, versioned[map[string]string]]
	secrets    *lru.Cache[types.NamespacedName, versioned[map[string][]byte]]
	revisions  *lru.Cache[types.NamespacedName, *revision.Revision]
	bundles    *lru.Cache[types.NamespacedName, versioned[*revision.SourceBundle]]

	// BundleVersion, if not nil, returns a Bundle's resourceVersion from a cache. Without it each use reads the Bundle.
	BundleVersion func(types.NamespacedName) string
	// own has the clusters' own sources, and copies the stored copies of those. They would crowd out the sets'.
	own    *lru.Cache[string, versioned[revision.Source]]
	copies *lru.Cache[types.NamespacedName, *revision.Revision]
}

type versioned[T any] struct {
	version string
	data    T
}

// ReadError is a failure of the API server, which says nothing about the object.
type ReadError struct{ error }

func (e ReadError) Unwrap() error { return e.error }

// New returns a Store. Both clients may be one without a cache.
func New(cached client.Client, live client.Reader) *Store {
	s := &Store{metadata: cached, live: live}
	// These fail only for a size below one. There is a kubeconfig Secret per cluster.
	s.configMaps, _ = lru.New[types.NamespacedName, versioned[map[string]string]](256)
	s.secrets, _ = lru.New[types.NamespacedName, versioned[map[string][]byte]](16384)
	s.revisions, _ = lru.New[types.NamespacedName, *revision.Revision](512)
	s.own, _ = lru.New[string, versioned[revision.Source]](16384)
	s.copies, _ = lru.New[types.NamespacedName, *revision.Revision](16384)
	s.bundles, _ = lru.New[types.NamespacedName, versioned[*revision.SourceBundle]](128)
	return s
}

// Metadata returns an empty object for watching a core kind without its content.
func Metadata(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
}

// ConfigMap returns a ConfigMap's data, or nil if it does not exist.
func (s *Store) ConfigMap(ctx context.Context, key types.NamespacedName) (map[string]string, error) {
	object := &corev1.ConfigMap{}
	return read(ctx, s, s.configMaps, "ConfigMap", key, object, func() map[string]string { return revision.TextOf(object) })
}

// Secret returns a Secret's data, or nil if it does not exist.
func (s *Store) Secret(ctx context.Context, key types.NamespacedName) (map[string][]byte, error) {
	object := &corev1.Secret{}
	return read(ctx, s, s.secrets, "Secret", key, object, func() map[string][]byte { return object.Data })
}

func read[T any](ctx context.Context, s *Store, known *lru.Cache[types.NamespacedName, versioned[map[string]T]],
	kind string, key types.NamespacedName, object client.Object, data func() map[string]T) (map[string]T, error) {
	metadata := Metadata(kind)
	err := s.metadata.Get(ctx, key, metadata)
	if err == nil {
		if last, ok := known.Get(key); ok && last.version == metadata.ResourceVersion {
			return last.data, nil
		}
		err = s.live.Get(ctx, key, object)
	}
	if apierrors.IsNotFound(err) {
		known.Remove(key)
		return nil, nil
	}
	if err != nil {
		return nil, ReadError{fmt.Errorf("read %s %s: %w", kind, key, err)}
	}
	content := data()
	if content == nil {
		content = map[string]T{}
	}
	known.Add(key, versioned[map[string]T]{object.GetResourceVersion(), content})
	return content, nil
}

// Forget drops what is remembered of a Secret that is no longer needed.
func (s *Store) Forget(secret types.NamespacedName) { s.secrets.Remove(secret) }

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
