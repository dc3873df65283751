package capi

import (
	"context"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// cachedReader reads from a Source's watches on behalf of one cluster.
type cachedReader struct {
	ctx     context.Context
	kinds   *kinds
	cluster types.NamespacedName
}

func (r cachedReader) Get(ref cluster.Ref) (*unstructured.Unstructured, error) {
	store, err := r.kinds.store(r.ctx, r.cluster, subject{crdName(schema.GroupKind{Group: ref.Group, Kind: ref.Kind}), ref.Namespace, ref.Name})
	if store == nil {
		return nil, err
	}
	item, _, err := store.GetByKey(ref.Namespace + "/" + ref.Name)
	u, _ := item.(*unstructured.Unstructured)
	return u, err
}

func (r cachedReader) OfCluster(kind, namespace, name string) ([]*unstructured.Unstructured, error) {
	store, err := r.kinds.store(r.ctx, r.cluster, subject{crdName(coreKind(kind)), namespace, name})
	if store == nil {
		return nil, err
	}
	items, err := store.ByIndex(clusterIndex, namespace+"/"+name)
	objects := seq.Map(items, func(item any) *unstructured.Unstructured { return item.(*unstructured.Unstructured) })
	return objects, err
}

// liveReader asks the API server for every object, and remembers only each kind's version.
type liveReader struct {
	ctx    context.Context
	client client.Client

	mutex    sync.Mutex
	versions map[schema.GroupKind]string
}

// NewReader returns a reader without a cache, for the command line.
func NewReader(ctx context.Context, c client.Client) cluster.Reader {
	return &liveReader{ctx: ctx, client: c, versions: map[schema.GroupKind]string{}}
}

func (r *liveReader) Get(ref cluster.Ref) (*unstructured.Unstructured, error) {
	kind := schema.GroupKind{Group: ref.Group, Kind: ref.Kind}
	version, err := r.versionOf(kind)
	if version == "" {
		return nil, err
	}
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(kind.WithVersion(version))
	if err := r.client.Get(r.ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, u); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	// The client drops the namespace for a cluster-scoped kind, which no Cluster may refer to.
	if u.GetNamespace() != ref.Namespace {
		return nil, nil
	}
	return u, nil
}

func (r *liveReader) OfCluster(kind, namespace, name string) ([]*unstructured.Unstructured, error) {
	return r.list(coreKind(kind), client.InNamespace(namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: name})
}

// list returns nothing for a kind that is not installed.
func (r *liveReader) list(kind schema.GroupKind, options ...client.ListOption) ([]*unstructured.Unstructured, error) {
	version, err := r.versionOf(kind)
	if version == "" {
		return nil, err
	}
	objects, err := List(r.ctx, r.client, kind.WithVersion(version), options...)
	for _, object := range objects {
		object.SetManagedFields(nil) // they are most of its size
	}
	return objects, err
}

// List reads the objects of any kind, sorted by namespace and name.
func List(ctx context.Context, c client.Client, kind schema.GroupVersionKind, options ...client.ListOption) ([]*unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := c.List(ctx, list, options...)
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int {
		return strings.Compare(a.GetNamespace()+"/"+a.GetName(), b.GetNamespace()+"/"+b.GetName())
	})
	return objects, err
}

// versionOf returns "" for a kind that is not installed.
func (r *liveReader) versionOf(kind schema.GroupKind) (string, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if version, ok := r.versions[kind]; ok || kind.Group == "" {
		return version, nil
	}
	resource, err := resolve(r.ctx, r.client, crdName(kind))
	version := resource.Version
	// A user who may not read CRDs gets the version that the API server prefers.
	if apierrors.IsForbidden(err) {
		var mapping *meta.RESTMapping
		if mapping, err = r.client.RESTMapper().RESTMapping(kind); err == nil {
			version = mapping.GroupVersionKind.Version
		}
	}
	if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return "", err
	}
	r.versions[kind] = version
	return version, nil
}
