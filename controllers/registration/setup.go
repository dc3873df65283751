package registration

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

const (
	workers = 8
	// recheckInstalled is how often the cache is asked whether Fleet, Rancher or CAAPF came or went.
	recheckInstalled = time.Second
)

// Setup adds the controller and its caches to the manager.
// The manager's cache must hold the metadata of kubeconfig Secrets and of Namespaces.
func Setup(mgr ctrl.Manager, clusters *capi.Source, o Options) (*Registry, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	fleetClusters, err := fleet.NewClusters(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	guards, err := newGuardCache(mgr, o.Namespaces)
	if err != nil {
		return nil, fmt.Errorf("set up the cache of move guards: %w", err)
	}
	registry := &Registry{options: o, fleet: fleetClusters, cache: mgr.GetCache(), notes: map[types.NamespacedName]note{}}
	r := &reconciler{Registry: registry, clusters: clusters, guards: guards, live: mgr.GetAPIReader(), writer: mgr.GetClient()}
	if err := errors.Join(mgr.Add(everyReplica(guards.Start)), mgr.Add(everyReplica(fleetClusters.Start)), r.watch(mgr, guards), registry.watchShared(mgr)); err != nil {
		return nil, fmt.Errorf("set up registration: %w", err)
	}
	return registry, nil
}

// everyReplica runs without the leader's lease, so that a new leader's caches are warm.
type everyReplica func(context.Context) error

func (run everyReplica) Start(ctx context.Context) error { return run(ctx) }
func (everyReplica) NeedLeaderElection() bool            { return false }

func newGuardCache(mgr ctrl.Manager, namespaces []string) (cache.Cache, error) {
	return cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{guardLabel: "true"}),
		DefaultTransform:     cache.TransformStripManagedFields(),
		DefaultNamespaces:    shared.CacheOnly(namespaces),
	})
}

func (r *reconciler) watch(mgr ctrl.Manager, guards cache.Cache) error {
	b := ctrl.NewControllerManagedBy(mgr).Named("registration").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, RateLimiter: shared.RateLimiter[ctrl.Request]()}).
		WatchesRawSource(r.clusters.Changes()).
		WatchesRawSource(source.Func(r.followFleet)).
		WatchesRawSource(source.Kind[client.Object](guards, &corev1.ConfigMap{},
			handler.EnqueueRequestForOwner(mgr.GetScheme(), mgr.GetRESTMapper(), r.clusters.NewCluster()))).
		Watches(store.Metadata("Secret"), handler.EnqueueRequestsFromMapFunc(shared.OfKubeconfig)).
		Watches(store.Metadata("Namespace"), handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace client.Object) []ctrl.Request {
			requests := r.clusters.In(ctx, namespace.GetName())
			for key := range r.fleet.WithHome(namespace) {
				requests = append(requests, ctrl.Request{NamespacedName: key})
			}
			return requests
		}), builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
			return e.ObjectOld.GetLabels()[fleet.AutoImportLabel] != e.ObjectNew.GetLabels()[fleet.AutoImportLabel]
		}}))
	if r.options.OnlyWithAddons {
		b = b.Watches(&v1alpha1.ClusterAddons{}, &handler.EnqueueRequestForObject{},
			builder.WithPredicates(predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}))
	}
	return b.Complete(r)
}

// followFleet enqueues a cluster when its Fleet Cluster changes, and all when what is installed does.
func (r *reconciler) followFleet(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	var known fleet.Installed
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if now := r.fleet.Installed(); now != known {
			known = now
			for _, request := range r.clusters.In(ctx, "") {
				queue.Add(request)
			}
		}
	}, recheckInstalled)
	return r.fleet.OnChange(func(key types.NamespacedName, agentOnly bool) {
		if !agentOnly {
			queue.Add(ctrl.Request{NamespacedName: key})
		}
	})
}

// watchShared keeps the ClusterGroups and mappings, which follow from the Fleet Clusters alone.
func (r *Registry) watchShared(mgr ctrl.Manager) error {
	return builder.TypedControllerManagedBy[fleet.Shared](mgr).Named("classgroups").
		WithOptions(controller.TypedOptions[fleet.Shared]{RateLimiter: shared.RateLimiter[fleet.Shared]()}).
		WatchesRawSource(source.TypedFunc[fleet.Shared](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[fleet.Shared]) error {
			return r.fleet.OnSharedChange(queue.Add)
		})).
		Complete(reconcile.TypedFunc[fleet.Shared](func(ctx context.Context, key fleet.Shared) (ctrl.Result, error) {
			if err := r.waitForCache(ctx); err != nil {
				return ctrl.Result{}, err
			}
			return ctrl.Result{}, r.fleet.SyncShared(ctx, key)
		}))
}
