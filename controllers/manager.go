// Package controllers assembles the manager.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/addonset"
	"github.com/fitout-dev/fitout/controllers/clusteraddons"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/controllers/registration"
	"github.com/fitout-dev/fitout/controllers/teardown"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// Options configure the manager.
type Options struct {
	// Namespace and WatchFilter limit it to some Clusters and sets, as in Cluster API's own managers.
	Namespace, WatchFilter string
	// Namespaces are watched as well as Namespace. If neither names one, all are.
	Namespaces []string

	LeaderElect          bool
	LeaderElectNamespace string
	LeaseDuration        time.Duration

	MetricsAddress, ProbeAddress, ProfilerAddress string

	RevisionGrace time.Duration
	Delivery      clusteraddons.Options
	Registration  registration.Options
}

// namespaces lists the watched namespaces in order. It is empty if all are watched.
func (o Options) namespaces() []string {
	return sets.List(sets.New(o.Namespaces...).Insert(o.Namespace).Delete(""))
}

// watches says whether the manager's caches hold a namespace's objects.
func (o Options) watches(namespace string) bool {
	limited := o.namespaces()
	return len(limited) == 0 || slices.Contains(limited, namespace)
}

// lease names the leader's Lease. Managers that share the work each need a leader.
func (o Options) lease() string {
	namespaces := strings.Join(o.namespaces(), ",")
	if namespaces == "" && o.WatchFilter == "" {
		return "fitout"
	}
	return "fitout-" + digest.Of(10, namespaces, o.WatchFilter)
}

// Validate refuses options that cannot work.
func (o Options) Validate() error {
	for _, namespace := range o.namespaces() {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("--namespace %q is not a namespace's name; separate several with commas and no spaces", namespace)
		}
	}
	return o.Registration.Validate()
}

func (o Options) handles(object client.Object) bool {
	return o.watches(object.GetNamespace()) && (o.WatchFilter == "" || object.GetLabels()[clusterv1.WatchLabel] == o.WatchFilter)
}

// Run runs the controllers until the context ends.
func Run(ctx context.Context, config *rest.Config, sources render.Sources, options Options) error {
	if err := options.Validate(); err != nil {
		return err
	}
	mgr, err := newManager(withDeadline(config, requestDeadline), options)
	if err != nil {
		return fmt.Errorf("connect to the management cluster: %w", err)
	}
	sandbox := engine.NewSandbox(engine.Limits{Usual: 1}) // a render takes milliseconds, and a process 50 MB
	defer sandbox.Close()
	if err := addControllers(ctx, mgr, sandbox, sources, options); err != nil {
		return err
	}
	synced := func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), time.Second)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the cache is still filling")
		}
		return nil
	}
	states := stateCollector{reader: mgr.GetClient(), elected: mgr.Elected()}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", synced), metrics.Registry.Register(states)); err != nil {
		return err
	}
	defer metrics.Registry.Unregister(states)
	return mgr.Start(ctx)
}

func newManager(config *rest.Config, options Options) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	caching := cache.Options{
		DefaultNamespaces: shared.CacheOnly(options.namespaces()),
		DefaultTransform:  cache.TransformStripManagedFields(),
		ByObject:          map[client.Object]cache.ByObject{store.Metadata("Secret"): {Transform: withoutAnnotations}},
	}
	if options.LeaderElectNamespace == "" && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		options.LeaderElectNamespace = metav1.NamespaceSystem
	}
	return ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme, Cache: caching,
		Controller:             ctrlconfig.Controller{SkipNameValidation: new(true)}, // so that Run can be called again
		Metrics:                metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress: options.ProbeAddress, PprofBindAddress: options.ProfilerAddress,
		LeaderElection: options.LeaderElect, LeaderElectionID: options.lease(), LeaderElectionNamespace: options.LeaderElectNamespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &options.LeaseDuration,
		RenewDeadline:                 new(options.LeaseDuration * 2 / 3),
		RetryPeriod:                   new(options.LeaseDuration * 2 / 15),
	})
}

// withoutAnnotations keeps Secrets' content out of the cache: kubectl copies it into an annotation.
func withoutAnnotations(object any) (any, error) {
	if secret, ok := object.(metav1.Object); ok {
		secret.SetAnnotations(nil)
		secret.SetManagedFields(nil)
	}
	return object, nil
}

func addControllers(ctx context.Context, mgr ctrl.Manager, sandbox engine.Engine, sources render.Sources, options Options) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ClusterAddons{}, shared.BySet, shared.SetsOf); err != nil {
		return fmt.Errorf("watch ClusterAddons: %w; install fitout's CRDs", err)
	}
	clusters, err := capi.NewSource(mgr)
	if err != nil {
		return err
	}
	clusters.LimitTo(options.namespaces()...)
	options.Registration.Namespaces = options.namespaces()
	options.Registration.Handles = func(c *clusterv1.Cluster) bool { return options.handles(c) }
	registry, err := registration.Setup(mgr, clusters, options.Registration)
	if err != nil {
		return err
	}
	fleetClient, err := fleet.NewClient(mgr.GetConfig())
	if err != nil {
		return err
	}
	objects, events, renderer := store.New(mgr.GetClient(), mgr.GetAPIReader()), mgr.GetEventRecorder("fitout"), render.New(sandbox, sources)
	objects.BundleVersion = fleetClient.SourceVersion
	sets := &addonset.Reconciler{
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Clusters: clusters, Store: objects, Fleet: fleetClient,
		Events: events, Handles: options.handles, Watches: options.watches,
	}
	delivery := &clusteraddons.Reconciler{
		Options: options.Delivery, Client: mgr.GetClient(), Clusters: clusters, Store: objects, Fleet: fleetClient, Registry: registry,
		Planner: plan.New(sandbox, renderer), Renderer: renderer, Sandbox: sandbox, Events: events, Handles: options.handles, Watches: options.watches,
	}
	deletion := &teardown.Reconciler{
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Clusters: clusters, Store: objects, Fleet: fleetClient, Registry: registry,
		Events: events, Handles: options.handles, Watches: options.watches,
	}
	return errors.Join(
		mgr.Add(fleetClient),
		mgr.Add(&addonset.History{Client: mgr.GetClient(), Store: objects, Grace: options.RevisionGrace}),
		sets.SetupWithManager(mgr),
		delivery.SetupWithManager(mgr),
		deletion.SetupWithManager(mgr),
	)
}
