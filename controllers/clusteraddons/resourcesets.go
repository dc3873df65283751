package clusteraddons

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
)

// readResourceSets finds the ClusterResourceSets that still hold the cluster. Most clusters have none.
func (p *pass) readResourceSets(ctx context.Context) error {
	s := &p.snapshot
	objects, err := p.Clusters.ResourceSets(ctx, p.key)
	if err != nil {
		return fmt.Errorf("list the ClusterResourceSets of namespace %s: %w", p.key.Namespace, err)
	}
	for _, object := range objects {
		set, err := resourceset.Decode(object)
		if err != nil {
			return err
		}
		if !set.Holds(s.Cluster.Labels) {
			continue
		}
		holder := deliver.ResourceSet{Name: set.Name}
		if set.Reconciles() {
			if holder.Writes, err = p.writtenBy(ctx, set); err != nil {
				return err
			}
		}
		s.ResourceSets = append(s.ResourceSets, holder)
	}
	return p.readOrigins(ctx)
}

// readOrigins notes what the Addons were converted from. CAAPH's objects are read only if something came from one.
func (p *pass) readOrigins(ctx context.Context) error {
	s := &p.snapshot
	var addons v1alpha1.AddonList
	if err := p.Client.List(ctx, &addons, client.InNamespace(p.key.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the Addons of namespace %s: %w", p.key.Namespace, err)
	}
	s.Origins = map[string]string{}
	proxies := sets.New[string]()
	for i, addon := range addons.Items {
		s.Origins[addon.Name] = addon.Annotations[resourceset.FromAnnotation]
		proxies.Insert(chartproxy.ConvertedFrom(&addons.Items[i]))
	}
	for _, set := range s.Sets {
		proxies.Insert(chartproxy.ConvertedFrom(set.AddonSet))
	}
	for _, name := range sets.List(proxies.Delete("")) {
		proxy, releases, err := p.Clusters.ChartProxy(ctx, p.key, name)
		if err != nil {
			return fmt.Errorf("read %s %s/%s: %w", chartproxy.Kind, p.key.Namespace, name, err)
		}
		if proxy.Holds(s.Cluster.Labels, releases) {
			s.ChartProxies = append(s.ChartProxies, name)
		}
	}
	return nil
}

// writtenBy lists the objects in each key of a set's sources. Text is parsed once for all clusters.
func (p *pass) writtenBy(ctx context.Context, set resourceset.Set) ([]resourceset.Objects, error) {
	var texts []string
	for _, source := range set.Spec.Resources {
		key := types.NamespacedName{Namespace: set.Namespace, Name: source.Name}
		if source.Kind == "Secret" {
			data, err := p.Store.Secret(ctx, key)
			if err != nil {
				return nil, err
			}
			for _, text := range data {
				texts = append(texts, string(text))
			}
			continue
		}
		data, err := p.Store.ConfigMap(ctx, key)
		if err != nil {
			return nil, err
		}
		for _, text := range data {
			texts = append(texts, text)
		}
	}
	written := make([]resourceset.Objects, len(texts))
	for i, text := range texts {
		written[i], _ = p.sourceObjects.Get(digest.Of(32, text), func() (resourceset.Objects, error) { return resourceset.Parse([]byte(text)), nil })
	}
	return written, nil
}
