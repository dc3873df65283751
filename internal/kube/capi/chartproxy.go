package capi

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
)

// +kubebuilder:rbac:groups=addons.cluster.x-k8s.io,resources=helmchartproxies;helmreleaseproxies,verbs=list;watch

// ChartProxy reads a HelmChartProxy beside a cluster, with its HelmReleaseProxies for that cluster, and has Changes follow them.
// One that does not exist is the zero value.
func (s *Source) ChartProxy(ctx context.Context, cluster types.NamespacedName, name string) (proxy chartproxy.Proxy, releases []chartproxy.Release, _ error) {
	proxies, err := s.kinds.store(ctx, cluster, subject{"helmchartproxies." + resourceset.Group, cluster.Namespace, name})
	if proxies == nil {
		return proxy, nil, err
	}
	item, exists, err := proxies.GetByKey(cluster.Namespace + "/" + name)
	if exists {
		proxy, err = chartproxy.Decode[chartproxy.Proxy](item.(*unstructured.Unstructured))
	}
	if err != nil {
		return proxy, nil, err
	}
	store, err := s.kinds.store(ctx, cluster, subject{"helmreleaseproxies." + resourceset.Group, cluster.Namespace, cluster.Name})
	if store == nil {
		return proxy, nil, err
	}
	items, err := store.ByIndex(clusterIndex, cluster.String())
	for _, item := range items {
		release, err := chartproxy.Decode[chartproxy.Release](item.(*unstructured.Unstructured))
		if err != nil {
			return proxy, nil, err
		}
		if release.Labels[chartproxy.Label] == name {
			releases = append(releases, release)
		}
	}
	return proxy, releases, err
}
