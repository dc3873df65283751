// Package capi reads Cluster API's objects, and its providers', from a management cluster.
package capi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // Cluster API before 1.11 serves nothing newer.
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/cluster"
)

const classNamespaceIndex = "fitout.classNamespace"

// Source gives controllers Clusters in the v1beta2 shape and their views, and tells them when one changes.
// It needs get, list and watch on CustomResourceDefinitions, on Cluster API's kinds and on the providers'.
type Source struct {
	version schema.GroupVersion
	// emptyCluster and emptyList have the served version's types.
	emptyCluster client.Object
	emptyList    client.ObjectList
	kinds        *kinds
	manager      ctrl.Manager
}

// NewSource finds the served version of Cluster and adds it to the manager's scheme. Call it before the manager starts.
func NewSource(mgr ctrl.Manager) (*Source, error) {
	version, err := ServedVersion(mgr.GetRESTMapper())
	if err != nil {
		return nil, err
	}
	s := &Source{version: version, manager: mgr}
	if err := s.register(mgr); err != nil {
		return nil, fmt.Errorf("set up the cache of Clusters: %w", err)
	}
	if s.kinds, err = newKinds(mgr); err != nil {
		return nil, fmt.Errorf("set up the cache of provider objects: %w", err)
	}
	return s, mgr.Add(s.kinds)
}

// ServedVersion asks for one version at a time: given several, the mapper fails unless all are served.
func ServedVersion(mapper meta.RESTMapper) (schema.GroupVersion, error) {
	for _, version := range coreVersions {
		mapping, err := mapper.RESTMapping(coreKind(clusterv1.ClusterKind), version)
		if err == nil {
			return mapping.GroupVersionKind.GroupVersion(), nil
		}
		if !meta.IsNoMatchError(err) {
			return schema.GroupVersion{}, fmt.Errorf("find the served version of Cluster: %w", err)
		}
	}
	return schema.GroupVersion{}, ErrNotInstalled
}

// ErrNotInstalled is a management cluster without Cluster API.
var ErrNotInstalled = errors.New("the API server has no Cluster of cluster.x-k8s.io/v1beta2 or v1beta1; install Cluster API first")

func (s *Source) register(mgr ctrl.Manager) error {
	addToScheme := clusterv1.AddToScheme
	s.emptyCluster, s.emptyList = &clusterv1.Cluster{}, &clusterv1.ClusterList{}
	if s.version != clusterv1.GroupVersion {
		addToScheme = clusterv1beta1.AddToScheme
		s.emptyCluster, s.emptyList = &clusterv1beta1.Cluster{}, &clusterv1beta1.ClusterList{}
	}
	if !mgr.GetScheme().Recognizes(s.version.WithKind(clusterv1.ClusterKind)) {
		if err := addToScheme(mgr.GetScheme()); err != nil {
			return err
		}
	}
	return mgr.GetFieldIndexer().IndexField(context.Background(), s.NewCluster(), classNamespaceIndex, func(o client.Object) []string {
		if c, err := peek(o); err == nil {
			if class, ok := cluster.ClassOf(c); ok {
				return []string{class.Namespace}
			}
		}
		return nil
	})
}

// LimitTo restricts the watches of provider objects to these namespaces, if there are any. Call it before the manager starts.
func (s *Source) LimitTo(namespaces ...string) { s.kinds.namespaces = namespaces }

// APIVersion returns the group and version in which Clusters are read.
func (s *Source) APIVersion() string { return s.version.String() }

// NewCluster returns an empty Cluster of the served version.
func (s *Source) NewCluster() client.Object { return s.emptyCluster.DeepCopyObject().(client.Object) }

// Cluster reads a Cluster from the cache. One that is absent gives a NotFound error.
func (s *Source) Cluster(ctx context.Context, key types.NamespacedName) (*clusterv1.Cluster, error) {
	return s.get(ctx, s.manager.GetCache(), key)
}

// PeekCluster is Cluster without the copy. The result must not be changed.
func (s *Source) PeekCluster(ctx context.Context, key types.NamespacedName) (*clusterv1.Cluster, error) {
	o := s.NewCluster()
	if err := s.manager.GetCache().Get(ctx, key, o, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return peek(o)
}

// LiveCluster reads a Cluster from the API server.
func (s *Source) LiveCluster(ctx context.Context, key types.NamespacedName) (*clusterv1.Cluster, error) {
	return s.get(ctx, s.manager.GetAPIReader(), key)
}

func (s *Source) get(ctx context.Context, from client.Reader, key types.NamespacedName) (*clusterv1.Cluster, error) {
	o := s.NewCluster()
	if err := from.Get(ctx, key, o); err != nil {
		return nil, err
	}
	return current(o)
}

// In lists the cached Clusters of a namespace, or of all for "".
func (s *Source) In(ctx context.Context, namespace string) []ctrl.Request {
	return s.requests(ctx, client.InNamespace(namespace))
}

// OfClassesIn lists the Clusters, in any namespace, whose ClusterClass is in the given one.
func (s *Source) OfClassesIn(ctx context.Context, namespace string) []ctrl.Request {
	return s.requests(ctx, client.MatchingFields{classNamespaceIndex: namespace})
}

func (s *Source) requests(ctx context.Context, which client.ListOption) (requests []ctrl.Request) {
	list := s.emptyList.DeepCopyObject().(client.ObjectList)
	// The cache refuses a namespace that it does not hold, and has no cluster of it to enqueue.
	if err := s.manager.GetCache().List(ctx, list, which, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).V(1).Info("Cannot list Clusters", "which", which, "cause", err)
	}
	_ = meta.EachListItem(list, func(o runtime.Object) error { // it is a list
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(o.(client.Object))})
		return nil
	})
	return requests
}

// Describe returns a cluster's view from the caches, and has Changes follow what it read.
// Only the first reads of a kind wait, while that kind is loaded.
func (s *Source) Describe(ctx context.Context, c *clusterv1.Cluster) cluster.View {
	return cluster.Describe(c, cachedReader{ctx, s.kinds, client.ObjectKeyFromObject(c)})
}

// current gives a Cluster the v1beta2 shape. Converting may change o, so it must be the caller's own copy.
func current(o runtime.Object) (*clusterv1.Cluster, error) {
	switch c := o.(type) {
	case *clusterv1.Cluster:
		return c, nil
	case *clusterv1beta1.Cluster:
		converted, err := cluster.FromV1Beta1(c)
		if err != nil {
			return nil, fmt.Errorf("Cluster %s/%s: %w", c.Namespace, c.Name, err)
		}
		return converted, nil
	}
	return nil, fmt.Errorf("%T is not a Cluster", o)
}

// peek gives the v1beta2 shape to a Cluster that the cache still holds. The result must not be changed.
func peek(o runtime.Object) (*clusterv1.Cluster, error) {
	if old, ok := o.(*clusterv1beta1.Cluster); ok {
		o = old.DeepCopy()
	}
	return current(o)
}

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
