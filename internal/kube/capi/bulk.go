package capi

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/cluster"
)

// ReadClusters lists Clusters from the API server in the v1beta2 shape, sorted by namespace and name.
func ReadClusters(ctx context.Context, c client.Client, options ...client.ListOption) ([]*clusterv1.Cluster, error) {
	version, err := ServedVersion(c.RESTMapper())
	if err != nil {
		return nil, err
	}
	objects, err := List(ctx, c, version.WithKind(clusterv1.ClusterKind), options...)
	if err != nil {
		return nil, fmt.Errorf("list Clusters: %w", err)
	}
	clusters := make([]*clusterv1.Cluster, len(objects))
	for i, object := range objects {
		if clusters[i], err = cluster.Decode(object); err != nil {
			return nil, err
		}
	}
	return clusters, nil
}

// bulkReader lists each kind once in each namespace.
type bulkReader struct {
	*liveReader
	indexes sync.Map // cluster.Ref without a name to func() (cluster.Reader, error)
}

// NewBulkReader returns a reader for a command that describes many clusters. It sees each object as it was when first listed.
func NewBulkReader(ctx context.Context, c client.Client) cluster.Reader {
	return &bulkReader{liveReader: &liveReader{ctx: ctx, client: c, versions: map[schema.GroupKind]string{}}}
}

func (r *bulkReader) Get(ref cluster.Ref) (*unstructured.Unstructured, error) {
	index, err := r.index(schema.GroupKind{Group: ref.Group, Kind: ref.Kind}, ref.Namespace)
	if err != nil {
		return nil, err
	}
	return index.Get(ref)
}

func (r *bulkReader) OfCluster(kind, namespace, name string) ([]*unstructured.Unstructured, error) {
	index, err := r.index(coreKind(kind), namespace)
	if err != nil {
		return nil, err
	}
	return index.OfCluster(kind, namespace, name)
}

func (r *bulkReader) index(kind schema.GroupKind, namespace string) (cluster.Reader, error) {
	load, _ := r.indexes.LoadOrStore(cluster.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}, sync.OnceValues(func() (cluster.Reader, error) {
		objects, err := r.list(kind, client.InNamespace(namespace))
		return cluster.NewIndex(objects), err
	}))
	return load.(func() (cluster.Reader, error))()
}
