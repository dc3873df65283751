// Package teardown holds the Machines of a cluster that is being deleted until its load balancers are gone.
// It is apart from delivery, so that no fault of an add-on keeps a Machine waiting.
package teardown

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/controllers/registration"
	"github.com/fitout-dev/fitout/internal/core/conditions"
	"github.com/fitout-dev/fitout/internal/core/teardown"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// Reconciler reconciles a Cluster's Machines and, once it is being deleted, its Services.
type Reconciler struct {
	Client client.Client
	// Live reads without the cache.
	Live     client.Reader
	Clusters *capi.Source
	Store    *store.Store
	Fleet    *fleet.Client
	Registry *registration.Registry
	Events   events.EventRecorder
	// Handles says whether a Cluster is this manager's, and Watches whether a namespace is.
	Handles func(client.Object) bool
	Watches func(namespace string) bool

	workloads *workload.Pool
	// memories has a *memory for each cluster that may have a held Machine.
	memories sync.Map
}

type memory struct {
	teardown.Memory
	uid types.UID
	// kubeconfig is kept because its Secret may be deleted with the Cluster.
	kubeconfig []byte
	// announced is the reason of the last event.
	announced string
}

// pass is one reconciliation of one cluster.
type pass struct {
	*Reconciler
	key      types.NamespacedName
	memory   *memory
	snapshot teardown.Snapshot
	workload *workload.Client
}

// Reconcile runs one pass over a cluster.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	p := &pass{Reconciler: r, key: request.NamespacedName}
	if concerned, err := p.observe(ctx); !concerned || err != nil {
		return ctrl.Result{}, err
	}
	decision := teardown.Decide(p.snapshot)
	// No release, pause or deletion can be taken back, and the cache may have yet to see the Cluster deleted or paused.
	if decision.NeedsWorkload || decision.StopRepair || len(decision.Release) > 0 {
		if same, err := p.confirm(ctx); !same || err != nil {
			return ctrl.Result{}, err
		}
		decision = teardown.Decide(p.snapshot)
	}
	if decision.NeedsWorkload {
		p.snapshot.Workload, p.snapshot.Now = p.readWorkload(ctx), time.Now()
		decision = teardown.Decide(p.snapshot)
	}
	refused := p.act(ctx, decision)
	if refused != nil {
		p.snapshot.Refused = refused.Error()
		decision = teardown.Decide(p.snapshot)
	}
	p.memory.Memory = decision.Memory
	p.announce(ctx, decision.Condition)
	err := p.report(ctx, decision.Condition)
	if apierrors.IsConflict(err) && refused == nil {
		return ctrl.Result{RequeueAfter: 200 * time.Millisecond}, nil
	}
	if err := errors.Join(refused, err); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: decision.RecheckIn}, nil
}

// act lets nothing that fails on the cluster or in Fleet keep a Machine from its release.
func (p *pass) act(ctx context.Context, decision teardown.Decision) error {
	var errs []error
	if decision.StopRepair {
		errs = append(errs, p.Fleet.StopRepair(ctx, p.key), p.Registry.StopRepair(ctx, p.snapshot.Cluster))
	}
	if len(decision.Delete) > 0 {
		ctrl.LoggerFrom(ctx).Info("Deleting LoadBalancer Services", "services", fmt.Sprint(decision.Delete))
		errs = append(errs, p.workload.DeleteLoadBalancers(ctx, decision.Delete))
	}
	return errors.Join(append(errs, p.setHolds(ctx, decision.Hold, decision.Value), p.setHolds(ctx, decision.Release, ""))...)
}

func (p *pass) setHolds(ctx context.Context, machines []string, value string) (first error) {
	for _, name := range machines {
		if err := p.Clusters.SetHold(ctx, p.key, name, value); first == nil {
			first = err
		}
	}
	return first
}

// report stores the condition, or takes it away for nil. The cluster may have no ClusterAddons, or no longer.
func (p *pass) report(ctx context.Context, condition *metav1.Condition) error {
	stored := p.snapshot.Record
	if stored == nil {
		return nil
	}
	last := meta.FindStatusCondition(stored.Status.Conditions, v1alpha1.ConditionCleanDeletion)
	if last == condition || last != nil && condition != nil && last.Reason == condition.Reason && last.Message == words.Line(condition.Message) {
		return nil
	}
	record := stored.DeepCopy()
	if condition == nil {
		meta.RemoveStatusCondition(&record.Status.Conditions, last.Type)
	} else {
		conditions.Editor{List: &record.Status.Conditions, Generation: record.Generation}.Set(condition.Type, condition.Status, condition.Reason, condition.Message)
	}
	if err := p.Client.Status().Patch(ctx, record, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("write the status of ClusterAddons %s: %w", p.key, err))
	}
	return shared.AwaitCache(ctx, p.Client, record)
}

// announce logs each stage of a deletion as well: a namespace that is being deleted takes no events.
func (p *pass) announce(ctx context.Context, condition *metav1.Condition) {
	c := p.snapshot.Cluster
	if c.DeletionTimestamp == nil || condition == nil || condition.Reason == p.memory.announced || condition.Reason == v1alpha1.ReasonProgressing {
		return
	}
	kind := corev1.EventTypeNormal
	switch p.memory.announced = condition.Reason; condition.Reason {
	case v1alpha1.ReasonServicesLeft, v1alpha1.ReasonUnreachable, v1alpha1.ReasonWriteFailed:
		kind = corev1.EventTypeWarning
	}
	ctrl.LoggerFrom(ctx).Info("The Cluster is being deleted", "reason", condition.Reason, "message", condition.Message)
	regarding := &corev1.ObjectReference{APIVersion: p.Clusters.APIVersion(), Kind: clusterv1.ClusterKind, Namespace: c.Namespace, Name: c.Name, UID: c.UID}
	p.Events.Eventf(regarding, nil, kind, condition.Reason, "DeleteLoadBalancers", "%s", words.Line(condition.Message))
}
