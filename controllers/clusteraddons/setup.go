package clusteraddons

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/addonset"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// passesPerWorker leaves room for passes that wait on clusters which have stopped answering.
const passesPerWorker = 10

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// SetupWithManager adds the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	var work atomic.Pointer[queue]
	enqueue := func(cluster types.NamespacedName) { (*work.Load()).Add(ctrl.Request{NamespacedName: cluster}) }
	r.Workers = max(r.Workers, 1)
	r.places = semaphore.NewWeighted(int64(r.Workers))
	r.builder, r.workloads = fleet.NewBuilder(), workload.NewPool(enqueue)
	r.plans, r.renders = newBackground[planned](time.Second, enqueue), newBackground[deliver.Answer[[]render.Release]](3*time.Second, enqueue)
	r.sourceObjects, r.monitor = memo.New[resourceset.Objects](256), newMonitor(r.HealthInterval, enqueue)
	r.helm = memo.New[render.Helm](1)
	r.helm.Life = 30 * time.Second
	callbacks := source.Func(func(ctx context.Context, q queue) error {
		work.Store(&q)
		context.AfterFunc(ctx, r.monitor.close)
		context.AfterFunc(ctx, r.workloads.Close)
		return errors.Join(r.Fleet.Follow(ctx, enqueue), r.Registry.OnChange(enqueue))
	})
	return ctrl.NewControllerManagedBy(mgr).
		Named("clusteraddons").
		WithOptions(controller.Options{MaxConcurrentReconciles: r.Workers * passesPerWorker, RateLimiter: shared.RateLimiter[ctrl.Request]()}).
		For(&v1alpha1.ClusterAddons{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(r.Clusters.Changes()).
		WatchesRawSource(callbacks).
		Watches(&v1alpha1.AddonSet{}, handler.EnqueueRequestsFromMapFunc(r.inReachOf), whenChanged(wanted)).
		Watches(&v1alpha1.AddonSet{}, handler.EnqueueRequestsFromMapFunc(r.unreadyIn), whenChanged(addonset.Published)).
		WatchesMetadata(store.Metadata("Namespace"), handler.EnqueueRequestsFromMapFunc(r.inNamespace), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesMetadata(store.Metadata("Secret"), handler.EnqueueRequestsFromMapFunc(shared.OfKubeconfig)).
		WatchesMetadata(store.Metadata(revision.KindSecret), r.readers.wake(revision.KindSecret)).
		WatchesMetadata(store.Metadata(revision.KindConfigMap), r.readers.wake(revision.KindConfigMap)).
		Complete(r)
}

func whenChanged(part func(*v1alpha1.AddonSetStatus) string) builder.Predicates {
	return builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return part(&e.ObjectOld.(*v1alpha1.AddonSet).Status) != part(&e.ObjectNew.(*v1alpha1.AddonSet).Status)
	}})
}

// wanted is what a set publishes, but for the last good revisions. Those are for first installs, so a ready cluster needs no pass for them.
func wanted(status *v1alpha1.AddonSetStatus) string {
	status = status.DeepCopy()
	for i := range status.Addons {
		status.Addons[i].LastGoodRevision = ""
	}
	return addonset.Published(status)
}

// inReachOf lists the clusters that a set can select, and those that it has selected.
func (r *Reconciler) inReachOf(ctx context.Context, set client.Object) []ctrl.Request {
	return slices.Concat(r.Clusters.In(ctx, set.GetNamespace()), r.Clusters.OfClassesIn(ctx, set.GetNamespace()), seq.Map(r.recordsOf(ctx, set), requestFor))
}

func (r *Reconciler) unreadyIn(ctx context.Context, set client.Object) []ctrl.Request {
	return seq.Map(seq.Filter(r.recordsOf(ctx, set), func(record v1alpha1.ClusterAddons) bool {
		return !meta.IsStatusConditionTrue(record.Status.Conditions, v1alpha1.ConditionReady)
	}), requestFor)
}

// recordsOf returns the cache's own objects, which must not be changed.
func (r *Reconciler) recordsOf(ctx context.Context, set client.Object) []v1alpha1.ClusterAddons {
	var records v1alpha1.ClusterAddonsList
	if err := r.Client.List(ctx, &records, client.MatchingFields{shared.BySet: client.ObjectKeyFromObject(set).String()}, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot find the clusters of a set", "set", client.ObjectKeyFromObject(set))
	}
	return records.Items
}

func requestFor(record v1alpha1.ClusterAddons) ctrl.Request {
	return ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&record)}
}

func (r *Reconciler) inNamespace(ctx context.Context, namespace client.Object) []ctrl.Request {
	return r.Clusters.In(ctx, namespace.GetName())
}
