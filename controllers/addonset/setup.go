package addonset

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// batchDelay is how long a set's pass is put off after one of its clusters changed, so that many changes share one pass.
// A pass reads every cluster, so a set of many waits longer, and its cost per second stays the same.
func batchDelay(clusters int32) time.Duration {
	return max(time.Second, time.Duration(clusters)*5*time.Millisecond)
}

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// SetupWithManager adds the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.firstPass = sync.OnceValue(time.Now)
	later := func(ctx context.Context, q queue, records ...client.Object) {
		for _, record := range records {
			for _, name := range shared.SetsOf(record) {
				var set v1alpha1.AddonSet
				_ = r.Client.Get(ctx, shared.Key(name), &set, client.UnsafeDisableDeepCopy) // one that is gone counts as small
				q.AddAfter(ctrl.Request{NamespacedName: shared.Key(name)}, batchDelay(set.Status.Clusters))
			}
		}
	}
	edited := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{})
	return ctrl.NewControllerManagedBy(mgr).
		Named("addonset").
		WithOptions(controller.Options{MaxConcurrentReconciles: 4, RateLimiter: shared.RateLimiter[ctrl.Request]()}).
		For(&v1alpha1.AddonSet{}, builder.WithPredicates(edited)).
		Watches(&v1alpha1.Addon{}, r.users(func(set *v1alpha1.AddonSet, addon client.Object, _ *store.Library) bool {
			return slices.ContainsFunc(set.Spec.Addons, func(e v1alpha1.Entry) bool { return revision.GoesBy(addon.GetName(), e.Name) })
		})).
		WatchesMetadata(store.Metadata("ConfigMap"), r.users(refersTo("ConfigMap"))).
		WatchesMetadata(store.Metadata("Secret"), r.users(refersTo("Secret"))).
		WatchesRawSource(source.Func(r.followBundles)).
		Watches(&v1alpha1.ClusterAddons{}, handler.Funcs{
			CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { later(ctx, q, e.Object) },
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { later(ctx, q, e.ObjectOld, e.ObjectNew) },
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { later(ctx, q, e.Object) },
		}).
		// A new label can move a cluster out of a wave that waits, and need change nothing in its ClusterAddons.
		Watches(r.Clusters.NewCluster(), handler.Funcs{
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
				record := &v1alpha1.ClusterAddons{}
				if r.Client.Get(ctx, client.ObjectKeyFromObject(e.ObjectNew), record, client.UnsafeDisableDeepCopy) == nil &&
					slices.ContainsFunc(record.Status.Addons, func(s v1alpha1.AddonStatus) bool { return s.Queued != nil }) {
					later(ctx, q, record)
				}
			},
		}, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Complete(r)
}

// followBundles waits a second, in which Fleet writes the Secret with a Bundle's values.
func (r *Reconciler) followBundles(ctx context.Context, q queue) error {
	users := r.usersOf(refersTo("Bundle"))
	return r.Fleet.OnSourceChange(func(key types.NamespacedName) {
		if !r.Watches(key.Namespace) {
			return
		}
		for _, request := range users(ctx, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}) {
			q.AddAfter(request, time.Second)
		}
	})
}

// users enqueues the sets of an object's namespace that use it.
func (r *Reconciler) users(uses func(*v1alpha1.AddonSet, client.Object, *store.Library) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(r.usersOf(uses))
}

func (r *Reconciler) usersOf(uses func(*v1alpha1.AddonSet, client.Object, *store.Library) bool) handler.MapFunc {
	return func(ctx context.Context, object client.Object) []ctrl.Request {
		var sets v1alpha1.AddonSetList
		err := r.Client.List(ctx, &sets, client.InNamespace(object.GetNamespace()), client.UnsafeDisableDeepCopy)
		var library *store.Library
		if err == nil && len(sets.Items) > 0 {
			library, err = r.Store.Library(ctx, object.GetNamespace())
		}
		if err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot find the sets that use an object", "object", client.ObjectKeyFromObject(object))
			return nil
		}
		var requests []ctrl.Request
		for i := range sets.Items {
			if uses(&sets.Items[i], object, library) {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&sets.Items[i])})
			}
		}
		return requests
	}
}

func refersTo(kind string) func(*v1alpha1.AddonSet, client.Object, *store.Library) bool {
	return func(set *v1alpha1.AddonSet, object client.Object, library *store.Library) bool {
		for _, e := range revision.MembersIn(set, library) {
			// A Bundle's values are in the Secret of its name.
			if kind != "ConfigMap" && slices.Contains(revision.BundleNames(library.Addons()[e.Name]), object.GetName()) {
				return true
			}
			for _, ref := range revision.References(e.Entry, library.Addons()[e.Name]) {
				if ref.Kind == kind && ref.Name == object.GetName() {
					return true
				}
			}
		}
		// A current revision that someone deletes is stored again.
		stored := object.GetLabels()[v1alpha1.RevisionLabel]
		return stored != "" && slices.ContainsFunc(set.Status.Addons, func(s v1alpha1.EntryStatus) bool { return s.Revision == stored })
	}
}
