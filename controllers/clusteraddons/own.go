package clusteraddons

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// readers has the clusters that have asked for each ConfigMap or Secret since it last changed. Only templates know
// those names, and without this each change would cost a pass over every cluster of the namespace.
type readers struct {
	mu sync.Mutex
	of map[string]sets.Set[types.NamespacedName]
}

func (r *readers) add(source revision.Source, cluster types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.of == nil {
		r.of = map[string]sets.Set[types.NamespacedName]{}
	}
	if r.of[source.String()] == nil {
		r.of[source.String()] = sets.New[types.NamespacedName]()
	}
	r.of[source.String()].Insert(cluster)
}

// wake enqueues the clusters that have asked for an object. Their passes ask again.
func (r *readers) wake(kind string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		r.mu.Lock()
		defer r.mu.Unlock()
		key := revision.Source{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}.String()
		clusters := r.of[key].UnsortedList()
		delete(r.of, key)
		return seq.Map(clusters, func(cluster types.NamespacedName) ctrl.Request { return ctrl.Request{NamespacedName: cluster} })
	})
}

// readOwn notes the reader first, so that no change after the read is missed.
func (p *pass) readOwn(ctx context.Context, kind, namespace, name string) (revision.Source, error) {
	p.readers.add(revision.Source{Kind: kind, Namespace: namespace, Name: name}, p.key)
	return p.Store.Own(ctx, kind, namespace, name)
}

// keepCopies stores the cluster's own data that a decision's targets name, before any record can name them.
func (p *pass) keepCopies(ctx context.Context, d plan.Decision) plan.Decision {
	for _, own := range d.Copies {
		if !d.Names(own) {
			continue // it would be pruned, and stored again
		}
		if err := p.Store.Save(ctx, own); err != nil {
			d.Fail(plan.Problemf(v1alpha1.ReasonSourceUnavailable, "cannot keep a copy of the cluster's own sources: %v", err).Then("check the namespace's quota and policies"))
			return d
		}
		var refs []revision.Reference
		for _, source := range own.OfCluster {
			refs = append(refs, revision.Reference{Kind: source.Kind, Name: source.Name})
		}
		// A policy that forbids the label costs a move its sources, which must not cost anything today.
		if err := p.Store.MarkForMove(ctx, own.Namespace, refs); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "A source will not travel with its cluster")
		}
	}
	return d
}
