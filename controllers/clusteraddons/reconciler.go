// Package clusteraddons plans one cluster's add-ons, records them in its ClusterAddons and delivers them.
package clusteraddons

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// +kubebuilder:rbac:groups=fitout.cluster.x-k8s.io,resources=clusteraddons,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=fitout.cluster.x-k8s.io,resources=clusteraddons/status,verbs=patch
// +kubebuilder:rbac:groups=fleet.cattle.io,resources=bundles;helmops;helmapps,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=fleet.cattle.io,resources=bundledeployments,verbs=list;watch
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=list
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

// Registry finds a cluster's place in Fleet.
type Registry interface {
	Lookup(context.Context, *clusterv1.Cluster) (fleet.Registration, error)
	OnChange(func(types.NamespacedName)) error
}

// Options tune delivery.
type Options struct {
	// HelmKind is what charts become. Left empty, it is detected.
	HelmKind fleet.Kind
	// MirrorURL is where clusters pull charts from, if not from their own repositories.
	MirrorURL string
	// AgentTimeout is how long an agent may be silent before what it last said no longer counts.
	AgentTimeout time.Duration
	// RescueAfter is how long the agent has to apply a bootstrap add-on's fix before fitout applies it directly.
	RescueAfter time.Duration
	// HealthInterval is how often the health checks of a ready add-on are read.
	HealthInterval time.Duration
	Workers        int
}

// Reconciler reconciles a Cluster and its ClusterAddons, which have one key.
type Reconciler struct {
	Options
	Client   client.Client
	Clusters *capi.Source
	Store    *store.Store
	Fleet    *fleet.Client
	Registry Registry
	Planner  *plan.Planner
	Renderer *render.Renderer
	Events   events.EventRecorder
	// Handles says whether a Cluster or a set is this manager's.
	Handles func(client.Object) bool

	// places limits the passes that are at work to Workers.
	places    *semaphore.Weighted
	builder   *fleet.Builder
	workloads *workload.Pool
	renders   *renders
	// sourceObjects has the objects in the sources of ClusterResourceSets, by their text.
	sourceObjects *memo.Cache[resourceset.Objects]
	notes         notebook
	sentries      *sentries
}

// pass is one reconciliation of one cluster.
type pass struct {
	*Reconciler
	key     types.NamespacedName
	now     time.Time
	cluster *clusterv1.Cluster
	// record is what is wanted; stored is what the API server has, and nil if it has none.
	record, stored *v1alpha1.ClusterAddons

	sets         []plan.Set
	running      map[string]*revision.Revision
	objects      []fleet.Written
	registration fleet.Registration
	// resourceSets are the ClusterResourceSets that still hold the cluster.
	resourceSets []resourceset.Set
	// workload is nil if unreached says why.
	workload  *workload.Client
	unreached *plan.Problem
	// refused says that the cause is a kubeconfig which fitout will not use.
	refused bool

	plan      plan.Plan
	queued    map[string]v1alpha1.QueuedChange
	verdicts  map[string]verdict
	guarded   []guarded
	recheckIn time.Duration
}

// errNotYet ends a pass that lacks something which will trigger another when it comes.
var errNotYet = errors.New("not yet")

// Reconcile runs one pass over a cluster.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if err := r.Fleet.WaitForCache(ctx); err != nil {
		return ctrl.Result{}, err
	}
	// A pass that waits on a slow cluster gives its place to another.
	if err := r.places.Acquire(ctx, 1); err != nil {
		return ctrl.Result{}, err
	}
	leave := sync.OnceFunc(func() { r.places.Release(1) })
	defer leave()
	r.sentries.relieve(request.NamespacedName)
	p := &pass{Reconciler: r, key: request.NamespacedName, now: time.Now(), verdicts: map[string]verdict{}}
	err := p.run(workload.OnSlow(ctx, leave))
	switch {
	case errors.Is(err, errNotYet):
		return ctrl.Result{RequeueAfter: 10 * time.Second}, nil
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return ctrl.Result{RequeueAfter: 100 * time.Millisecond}, nil
	case err != nil:
		return ctrl.Result{}, err
	}
	p.rest()
	return ctrl.Result{RequeueAfter: p.recheckIn}, nil
}

// rest leaves the health checks to a sentry until the next pass.
func (p *pass) rest() {
	if p.workload == nil {
		if len(p.guarded) > 0 {
			p.recheck(0) // the cluster was lost after those add-ons had been judged
		}
		return
	}
	if meta.IsStatusConditionTrue(p.stored.Status.Conditions, v1alpha1.ConditionReady) {
		p.workload.Close() // or a restart holds a connection to hundreds of clusters at once
	}
	p.sentries.post(p.key, p.workload, p.guarded)
}

func (p *pass) run(ctx context.Context) error {
	var err error
	if p.cluster, err = p.Clusters.Cluster(ctx, p.key); apierrors.IsNotFound(err) {
		return p.cleanUp(ctx)
	} else if err != nil {
		return fmt.Errorf("read Cluster %s: %w", p.key, err)
	}
	if !p.Handles(p.cluster) || p.cluster.DeletionTimestamp != nil {
		return nil
	}
	if err := p.readRecord(ctx); err != nil {
		return err
	}
	if cluster.Paused(p.cluster) {
		return p.reportPaused(ctx)
	}

	input, err := p.observe(ctx) // if a read fails, nothing is removed
	if err != nil {
		return err
	}
	p.plan = p.Planner.For(ctx, input)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p.record.Spec, p.queued = plan.Record(p.record.Spec, p.plan, func(addon string) bool { return len(p.objectsOf(addon)) > 0 })
	if len(p.plan.Sets) == 0 && len(p.record.Spec.Addons) == 0 {
		return errors.Join(p.dropStrays(ctx), p.dropRecord(ctx))
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	if err := p.readResourceSets(ctx); err != nil {
		return err
	}
	if err := p.deliverAll(ctx); err != nil {
		return err
	}
	if err := errors.Join(p.save(ctx), p.dropStrays(ctx)); err != nil {
		return err
	}
	return p.report(ctx)
}

// recheck asks for another pass within that time.
func (p *pass) recheck(in time.Duration) {
	if in = max(in, 100*time.Millisecond); p.recheckIn == 0 || in < p.recheckIn {
		p.recheckIn = in
	}
}
