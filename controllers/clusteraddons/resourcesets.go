package clusteraddons

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// readResourceSets finds the ClusterResourceSets that still hold the cluster. Most clusters have none.
func (p *pass) readResourceSets(ctx context.Context) error {
	objects, err := p.Clusters.ResourceSets(ctx, p.key)
	if err != nil {
		return fmt.Errorf("list the ClusterResourceSets of namespace %s: %w", p.key.Namespace, err)
	}
	for _, object := range objects {
		set, err := resourceset.Decode(object)
		if err != nil {
			return err
		}
		if set.Holds(p.cluster.Labels) {
			p.resourceSets = append(p.resourceSets, set)
		}
	}
	return nil
}

// awaitTurn keeps a converted add-on off a cluster that its ClusterResourceSet holds, whatever the strategy.
// If the add-on has been there, fitout lets go of it and deletes nothing.
func (d *delivery) awaitTurn(ctx context.Context) error {
	if len(d.resourceSets) == 0 || d.RevisionNamespace != d.key.Namespace {
		return nil
	}
	origin, err := d.convertedFrom(ctx)
	if err != nil || !slices.ContainsFunc(d.resourceSets, func(set resourceset.Set) bool { return set.Name == origin }) {
		return err
	}
	if objects := d.objectsOf(d.Name); len(objects) > 0 {
		for _, object := range objects {
			if err := d.Fleet.Delete(ctx, object); err != nil {
				return err
			}
		}
		d.recheck(2 * time.Second)
		return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonProgressing, "gives its objects back to ClusterResourceSet %s", origin)
	}
	for _, release := range d.Releases {
		if err := d.forget(ctx, d.Name, release); err != nil {
			return err
		}
	}
	d.Releases, d.Leaving, d.Previous, d.Trial, d.Installed, d.direct = nil, nil, nil, nil, false, ""
	return stopf(v1alpha1.StateBlocked, v1alpha1.ReasonResourceSetActive,
		"ClusterResourceSet %s still serves this cluster; run fitout migrate --cluster %s", origin, d.key)
}

// convertedFrom names the ClusterResourceSet that the add-on came from, or is "".
func (d *delivery) convertedFrom(ctx context.Context) (string, error) {
	var addon v1alpha1.Addon
	err := d.Client.Get(ctx, types.NamespacedName{Namespace: d.key.Namespace, Name: d.Name}, &addon)
	// The revision of a deleted Addon is still delivered.
	if set := d.setOf(d.Assignment); apierrors.IsNotFound(err) && set != nil && d.rev != nil && d.rev.Builtin == "" {
		return resourceset.ConvertedFrom(set), nil
	}
	return resourceset.ConvertedFrom(&addon), client.IgnoreNotFound(err)
}

// stepAside stops the repair of an add-on that runs, when a ClusterResourceSet has come to write its objects.
func (d *delivery) stepAside(ctx context.Context) error {
	if len(d.resourceSets) == 0 {
		return nil
	}
	if err := d.refuseSecondWriter(ctx, inventory.Of(d.Releases...)); !errors.As(err, &stop{}) {
		return err
	}
	_, _, err := d.check(ctx) // the target may no longer have those objects
	if err == nil {
		return nil
	}
	if failed := d.setPaused(ctx, true); failed != nil {
		return failed
	}
	return err
}

// refuseSecondWriter returns a stop if a Reconcile ClusterResourceSet writes any of the objects, Namespaces aside.
// Each time it does, it strips Helm's metadata.
func (d *delivery) refuseSecondWriter(ctx context.Context, refs []inventory.Ref) error {
	for _, set := range d.resourceSets {
		if !set.Reconciles() || len(refs) == 0 {
			continue
		}
		written, err := d.writtenBy(ctx, set)
		if err != nil {
			return err
		}
		shared := slices.DeleteFunc(slices.Clone(refs), func(ref inventory.Ref) bool {
			return ref.IsNamespace() || !slices.ContainsFunc(written, func(objects resourceset.Objects) bool { return objects.Has(ref) })
		})
		if len(shared) > 0 {
			d.recheck(30 * time.Second) // the set is watched, its sources are not
			return stopf(v1alpha1.StateBlocked, v1alpha1.ReasonResourceSetActive,
				"ClusterResourceSet %s still writes %s; move the cluster off it with fitout migrate, or take those objects out of one side",
				set.Name, words.Some(inventory.Describe(shared)))
		}
	}
	return nil
}

// writtenBy lists the objects in each key of a set's sources. Text is parsed once for all clusters.
func (p *pass) writtenBy(ctx context.Context, set resourceset.Set) ([]resourceset.Objects, error) {
	var texts []string
	for _, source := range set.Spec.Sources {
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
