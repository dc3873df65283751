package teardown

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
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
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/internal/core/teardown"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

const workers = 8

// SetupWithManager adds the controller. All that it watches is in the manager's caches already.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	asks := func(set client.Object) bool { return teardown.Asks(set.(*v1alpha1.AddonSet)) }
	reachChanged := predicate.NewPredicateFuncs(asks)
	reachChanged.UpdateFunc = func(e event.UpdateEvent) bool {
		a, b := e.ObjectOld.(*v1alpha1.AddonSet), e.ObjectNew.(*v1alpha1.AddonSet)
		return (asks(a) || asks(b)) &&
			(a.Generation != b.Generation || a.Status.ObservedGeneration != b.Status.ObservedGeneration || a.Status.UsesSecrets != b.Status.UsesSecrets)
	}
	conditionChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		a, b := e.ObjectOld.(*v1alpha1.ClusterAddons), e.ObjectNew.(*v1alpha1.ClusterAddons)
		return !reflect.DeepEqual(meta.FindStatusCondition(a.Status.Conditions, v1alpha1.ConditionCleanDeletion), meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionCleanDeletion))
	}}
	return ctrl.NewControllerManagedBy(mgr).
		Named("teardown").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, RateLimiter: shared.RateLimiter[ctrl.Request]()}).
		WatchesRawSource(r.Clusters.Changes()).
		WatchesRawSource(source.Func(r.start)).
		Watches(&v1alpha1.ClusterAddons{}, &handler.EnqueueRequestForObject{}, builder.WithPredicates(conditionChanged)).
		Watches(&v1alpha1.AddonSet{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, set client.Object) []ctrl.Request {
			return append(r.Clusters.In(ctx, set.GetNamespace()), r.Clusters.OfClassesIn(ctx, set.GetNamespace())...)
		}), builder.WithPredicates(reachChanged)).
		WatchesMetadata(store.Metadata("Namespace"), handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace client.Object) []ctrl.Request {
			return r.Clusters.In(ctx, namespace.GetName())
		}), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesMetadata(store.Metadata("Secret"), handler.EnqueueRequestsFromMapFunc(shared.OfKubeconfig)).
		Complete(r)
}

// start also finds the holds whose set or Cluster went while no manager ran.
func (r *Reconciler) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	enqueue := func(cluster types.NamespacedName) { queue.Add(ctrl.Request{NamespacedName: cluster}) }
	r.workloads = workload.NewPool(enqueue)
	context.AfterFunc(ctx, r.workloads.Close)
	go func() {
		_ = wait.PollUntilContextCancel(ctx, 30*time.Second, true, func(ctx context.Context) (bool, error) { // it fails only when the manager stops
			held, err := r.Clusters.HeldMachines(ctx, types.NamespacedName{})
			if err != nil {
				ctrl.LoggerFrom(ctx).Error(err, "Cannot look for holds that nothing needs any more")
			}
			for cluster := range held {
				r.memories.LoadOrStore(cluster, &memory{})
				enqueue(cluster)
			}
			return err == nil, nil
		})
	}()
	return nil
}
