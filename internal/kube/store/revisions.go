package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"

	lru "github.com/hashicorp/golang-lru/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Load reads a revision. One that is not stored gives revision.ErrMissing.
func (s *Store) Load(ctx context.Context, namespace, name string) (*revision.Revision, error) {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	if known, ok := s.revisions.Get(key); ok {
		return known, nil
	}
	if known, ok := s.copies.Get(key); ok {
		return known, nil
	}
	loaded, err := revision.Decode(namespace, name, func(secretName string) (map[string][]byte, error) {
		var secret corev1.Secret
		if err := s.live.Get(ctx, types.NamespacedName{Namespace: namespace, Name: secretName}, &secret); client.IgnoreNotFound(err) != nil {
			return nil, ReadError{err}
		}
		return secret.Data, nil
	})
	if err != nil {
		return nil, fmt.Errorf("revision %s: %w", key, err)
	}
	s.cacheOf(loaded).Add(key, loaded)
	return loaded, nil
}

func (s *Store) cacheOf(rev *revision.Revision) *lru.Cache[types.NamespacedName, *revision.Revision] {
	if rev.OfCluster != nil {
		return s.copies
	}
	return s.revisions
}

// Save stores a revision, unless it is there.
func (s *Store) Save(ctx context.Context, rev *revision.Revision) error {
	first := types.NamespacedName{Namespace: rev.Namespace, Name: revision.SecretName(rev.Name, 0)}
	err := s.metadata.Get(ctx, first, Metadata("Secret"))
	if apierrors.IsNotFound(err) {
		err = s.live.Get(ctx, first, Metadata("Secret")) // the cache may not show it yet
	}
	created := apierrors.IsNotFound(err)
	if created {
		err = s.create(ctx, rev)
	}
	if err != nil {
		return fmt.Errorf("store revision %s of %s in namespace %s: %w", rev.Name, rev.Entry.Name, rev.Namespace, err)
	}
	// A name leaves out some of a Bundle, so what is stored may differ, and that is what the clusters run.
	if created || len(rev.Bundles) == 0 {
		s.cacheOf(rev).ContainsOrAdd(types.NamespacedName{Namespace: rev.Namespace, Name: rev.Name}, rev)
	}
	return nil
}

// create writes the first part last, so that its presence shows a whole revision.
func (s *Store) create(ctx context.Context, rev *revision.Revision) error {
	parts, err := revision.Encode(rev)
	for i := len(parts) - 1; i >= 0 && err == nil; i-- {
		if err = s.metadata.Create(ctx, parts[i].DeepCopy()); apierrors.IsAlreadyExists(err) {
			err = s.replace(ctx, parts[i])
		}
	}
	return err
}

// replace mends a part left by an interrupted save, which another build may have compressed differently.
func (s *Store) replace(ctx context.Context, part *corev1.Secret) error {
	var stored corev1.Secret
	if err := s.live.Get(ctx, client.ObjectKeyFromObject(part), &stored); err != nil || maps.EqualFunc(stored.Data, part.Data, bytes.Equal) {
		return err
	}
	if err := s.metadata.Delete(ctx, &stored); err != nil {
		return err
	}
	return s.metadata.Create(ctx, part)
}

// Stored lists the Secrets that hold revisions, in every namespace, as metadata.
func (s *Store) Stored(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	if err := s.metadata.List(ctx, list, client.HasLabels{v1alpha1.RevisionLabel}); err != nil {
		return nil, fmt.Errorf("list stored revisions: %w", err)
	}
	return list.Items, nil
}

// Library returns the Addons, ConfigMaps and Secrets of one namespace, and of no other.
func (s *Store) Library(ctx context.Context, namespace string) (*Library, error) {
	var list v1alpha1.AddonList
	if err := s.metadata.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("list the Addons of namespace %s: %w", namespace, err)
	}
	library := &Library{ctx: ctx, store: s, namespace: namespace, addons: map[string]*v1alpha1.AddonSpec{}}
	for i := range list.Items {
		library.addons[list.Items[i].Name] = &list.Items[i].Spec
	}
	return library, nil
}

// Library is a revision.Library for the length of one pass.
type Library struct {
	ctx       context.Context
	store     *Store
	namespace string
	addons    map[string]*v1alpha1.AddonSpec
	// Err is the last failure of the API server. What was resolved meanwhile must not be recorded.
	Err error
}

// Addons returns the namespace's Addons by name.
func (l *Library) Addons() map[string]*v1alpha1.AddonSpec { return l.addons }

// ConfigMap returns a ConfigMap's data, or nil.
func (l *Library) ConfigMap(name string) (map[string]string, error) {
	data, err := l.store.ConfigMap(l.ctx, types.NamespacedName{Namespace: l.namespace, Name: name})
	l.Err = cmp.Or(err, l.Err)
	return data, err
}

// Secret returns a Secret's data, or nil.
func (l *Library) Secret(name string) (map[string][]byte, error) {
	data, err := l.store.Secret(l.ctx, types.NamespacedName{Namespace: l.namespace, Name: name})
	l.Err = cmp.Or(err, l.Err)
	return data, err
}
