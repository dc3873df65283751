// Package addonset records each set's revisions, paces its rollouts and sums up its clusters.
package addonset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// +kubebuilder:rbac:groups=fitout.cluster.x-k8s.io,resources=addons;addonsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=fitout.cluster.x-k8s.io,resources=addonsets/status,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Reconciler reconciles AddonSets. A set that is gone is still reconciled while clusters name it, to pace their uninstalls.
type Reconciler struct {
	Client client.Client
	// Live reads without the cache.
	Live     client.Reader
	Clusters *capi.Source
	Store    *store.Store
	Fleet    *fleet.Client
	Events   events.EventRecorder
	// Handles says whether a set is this manager's.
	Handles func(client.Object) bool
	// Watches says whether the cache holds a namespace.
	Watches func(namespace string) bool

	// firstPass returns when this manager began to act, which for a standby is long after it started.
	firstPass func() time.Time
	// reportedAt has the time of each set's last status write.
	reportedAt sync.Map
}

// Reconcile runs one pass over a set.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	set := &v1alpha1.AddonSet{}
	err := r.Client.Get(ctx, request.NamespacedName, set)
	exists := !apierrors.IsNotFound(err)
	if !exists {
		r.reportedAt.Delete(request.NamespacedName)
		set.Namespace, set.Name = request.Namespace, request.Name
	} else if err != nil || !r.Handles(set) {
		return ctrl.Result{}, err
	}
	clusters, err := r.clustersOf(ctx, set, exists)
	if err != nil {
		return ctrl.Result{}, err
	}
	status := set.Status.DeepCopy()
	entries, err := r.resolve(ctx, set, clusters, status)
	if err != nil {
		return ctrl.Result{}, err
	}

	paced := pace(set, entries, clusters, r.firstPass(), time.Now())
	status.Addons = paced.statuses
	summarize(set, status, clusters)
	last, _ := r.reportedAt.Load(request.NamespacedName)
	reportedAt, _ := last.(time.Time)
	due, dueIn := statusDue(&set.Status, status, paced.changing, time.Since(reportedAt))
	paced.recheck(dueIn)
	// A halt is recorded before a rollback acts on it.
	if exists && due {
		before := set.Status
		set.Status = *status
		if err := r.Client.Status().Update(ctx, set); err != nil {
			return retry(fmt.Errorf("write the status of AddonSet %s: %w", request, err))
		}
		r.reportedAt.Store(request.NamespacedName, time.Now())
		r.announce(set, before)
		if err := shared.AwaitCache(ctx, r.Client, set); err != nil {
			return ctrl.Result{}, err
		}
	}
	if err := r.write(ctx, clusters, paced.changes); err != nil {
		return retry(err)
	}
	return ctrl.Result{RequeueAfter: paced.recheckIn}, nil
}

// retry treats a conflict as the ordinary race that it is.
func retry(err error) (ctrl.Result, error) {
	if apierrors.IsConflict(err) {
		return ctrl.Result{RequeueAfter: 200 * time.Millisecond}, nil
	}
	return ctrl.Result{}, err
}

// write records the rollouts' decisions. It returns only when the cache shows them, or the next pass would admit too many.
func (r *Reconciler) write(ctx context.Context, clusters map[string]*member, changes [][]rollout.Change) error {
	var errs []error
	written := map[string]*v1alpha1.ClusterAddons{}
	for _, ofAddon := range changes {
		for _, change := range ofAddon {
			record := cmp.Or(written[change.Cluster], clusters[change.Cluster].record).DeepCopy()
			*record.Spec.Addon(change.Assignment.Name) = change.Assignment
			if err := r.Client.Update(ctx, record); err != nil {
				errs = append(errs, fmt.Errorf("write ClusterAddons %s: %w", change.Cluster, err))
				// The write may have landed all the same.
				if r.Live.Get(ctx, client.ObjectKeyFromObject(record), record) == nil {
					written[change.Cluster] = record
				}
				break // later changes count on this one
			}
			written[change.Cluster] = record
		}
	}
	for _, record := range written {
		errs = append(errs, shared.AwaitCache(ctx, r.Client, record))
	}
	return errors.Join(errs...)
}
