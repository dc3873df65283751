// Package clusteraddons reads all about one cluster, has deliver.Decide say what to do, does that, and reports.
package clusteraddons

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// +kubebuilder:rbac:groups=fitout.cluster.x-k8s.io,resources=clusteraddons,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=fitout.cluster.x-k8s.io,resources=clusteraddons/status,verbs=patch
// +kubebuilder:rbac:groups=fleet.cattle.io,resources=bundles;helmops;helmapps,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=fleet.cattle.io,resources=bundledeployments,verbs=list;watch;patch;delete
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
	// Share has clusters with the same content share Fleet objects.
	Share bool
	// MirrorURL is where clusters pull charts from, if not from their own repositories.
	MirrorURL string
	// AgentTimeout, RescueAfter and HealthInterval are explained at deliver.Settings.
	AgentTimeout, RescueAfter, HealthInterval time.Duration

	Workers int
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
	Sandbox  engine.Engine
	Events   events.EventRecorder
	// Handles says whether a Cluster or a set is this manager's.
	Handles func(client.Object) bool

	// Watches says whether a namespace is. Left nil, all are.
	Watches func(namespace string) bool

	// places limits the passes that are at work to Workers.
	places    *semaphore.Weighted
	builder   *fleet.Builder
	workloads *workload.Pool
	plans     *background[planned]
	renders   *background[deliver.Answer[[]render.Release]]
	// helm has the one that Fleet renders with.
	helm *memo.Cache[render.Helm]
	// sourceObjects has the objects in the sources of ClusterResourceSets, by their text.
	sourceObjects *memo.Cache[resourceset.Objects]
	// memories has a *memory for each cluster.
	memories sync.Map
	monitor  *monitor
	readers  readers
}

// memory is what one pass leaves to the next. Losing it costs a read or a little time.
type memory struct {
	timers deliver.Timers
	health map[string]deliver.Health
}

// pass is one reconciliation of one cluster.
type pass struct {
	*Reconciler
	key      types.NamespacedName
	memory   *memory
	snapshot deliver.Snapshot
	// stored is the ClusterAddons as the API server has it, or nil.
	stored *v1alpha1.ClusterAddons
	site   fleet.Site
	// workload is nil if the Snapshot says why.
	workload *workload.Client
	inquiry  *render.Inquiry
	// done are the writes that a second Decision need not repeat.
	done      []deliver.Write
	recheckIn time.Duration
}

// stopped ends a pass for a cause that is no error of the manager's.
type stopped struct{ *plan.Problem }

func (s stopped) Error() string { return s.Message }

// notYet ends a pass that lacks something which will trigger another when it comes.
func notYet(format string, args ...any) error {
	return stopped{plan.Problemf(v1alpha1.ReasonProgressing, "the manager waits for "+format, args...).Then("see its log")}
}

// Reconcile runs one pass over a cluster.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// A pass that waits on a slow cluster gives its place to another.
	if err := r.places.Acquire(ctx, 1); err != nil {
		return ctrl.Result{}, err
	}
	leave := sync.OnceFunc(func() { r.places.Release(1) })
	defer leave()
	r.monitor.stop(request.NamespacedName)
	remembered, _ := r.memories.LoadOrStore(request.NamespacedName, &memory{health: map[string]deliver.Health{}})
	p := &pass{Reconciler: r, key: request.NamespacedName, memory: remembered.(*memory)}
	err := p.run(workload.OnSlow(ctx, leave))
	switch {
	case err == nil || ctx.Err() != nil:
		return ctrl.Result{RequeueAfter: p.recheckIn}, nil
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return ctrl.Result{RequeueAfter: 100 * time.Millisecond}, nil
	}
	unreported := p.reportFailure(ctx, err)
	if errors.As(err, &stopped{}) && unreported == nil {
		return ctrl.Result{RequeueAfter: 10 * time.Second}, nil
	}
	return ctrl.Result{}, errors.Join(err, unreported)
}

func (p *pass) run(ctx context.Context) error {
	if followed, err := p.readCluster(ctx); !followed || err != nil {
		return err
	}
	if cluster.Paused(p.snapshot.Cluster) {
		if p.stored == nil {
			return nil
		}
		return p.report(ctx, deliver.Decide(p.snapshot).Status)
	}
	if err := p.observe(ctx); err != nil { // if a read fails, nothing is removed
		return err
	}
	decision, err := p.decideAndAct(ctx)
	if err != nil {
		return err
	}
	if p.memory.timers, p.recheckIn = decision.Timers, decision.RecheckIn; decision.Unwanted {
		return errors.Join(p.dropStrays(ctx, decision), p.dropRecord(ctx))
	}
	if err := p.save(ctx, decision.Record); err != nil {
		return err
	}
	decision.Status.ObservedGeneration = p.stored.Generation
	if err := errors.Join(p.dropStrays(ctx, decision), p.report(ctx, decision.Status)); err != nil || p.workload == nil {
		return err
	}
	if meta.IsStatusConditionTrue(decision.Status.Conditions, v1alpha1.ConditionReady) {
		p.workload.Close() // or a restart holds a connection to hundreds of clusters at once
	}
	p.monitor.start(p.key, healthReader{p.workload, p.Sandbox}, decision.Monitor, p.memory.health)
	return nil
}

// decideAndAct decides again whenever a write is refused, so that the fault stays with its add-on and the others go on.
func (p *pass) decideAndAct(ctx context.Context) (deliver.Decision, error) {
	s := &p.snapshot
	for {
		decision := deliver.Resolve(s, func(s *deliver.Snapshot, needs deliver.Needs) { p.supply(ctx, s, needs) })
		if refused, err := p.act(ctx, decision); !refused || err != nil {
			return decision, cmp.Or(err, ctx.Err())
		}
		if s.Fleet = p.site.Observe(); p.stored != nil {
			s.Record = p.stored.Spec
		}
		s.Workload.Objects, s.Workload.Helm, s.Workload.Contents = nil, nil, nil
	}
}
