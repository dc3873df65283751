package clusteraddons

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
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
	if len(s.ResourceSets) == 0 {
		return nil
	}
	var addons v1alpha1.AddonList
	err = p.Client.List(ctx, &addons, client.InNamespace(p.key.Namespace), client.UnsafeDisableDeepCopy)
	s.Origins = map[string]string{}
	for i, addon := range addons.Items {
		s.Origins[addon.Name] = resourceset.ConvertedFrom(&addons.Items[i])
	}
	return err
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
