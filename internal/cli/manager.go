package cli

import (
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/fitout-dev/fitout/controllers"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// managerGCPercent trades CPU for memory: the manager is idle most of its life, and is sized by its peak.
const managerGCPercent = 60

func newManager() *cobra.Command {
	var options controllers.Options
	var sources sourceFlags
	var helmKind string
	var verbosity int
	cmd := &cobra.Command{
		Use:   "manager",
		Short: "Run the controller on a management cluster",
		Example: `  fitout manager --leader-elect
  fitout manager --namespace team-a,classes
  fitout manager --kubeconfig management.kubeconfig --mirror https://mirror.example.com/fitout`,
		Args: cobra.NoArgs,
	}
	kube := addKubeFlags(cmd)
	flags := cmd.Flags()
	// kubectl's flag of this name takes one value, and pflag cannot remove a flag.
	var several pflag.FlagSet
	several.StringSliceVarP(&options.Namespaces, "namespace", "n", nil, "handle only the Clusters and sets of these namespaces, repeated or comma-separated; include those of their ClusterClasses (default: all)")
	*flags.Lookup("namespace") = *several.Lookup("namespace")
	flags.StringVar(&options.WatchFilter, "watch-filter", "", "handle only the Clusters and sets whose label cluster.x-k8s.io/watch-filter has this value")
	flags.BoolVar(&options.LeaderElect, "leader-elect", false, "let only one replica act at a time")
	flags.StringVar(&options.LeaderElectNamespace, "leader-elect-namespace", "", "the namespace of the Lease (default: the pod's, else kube-system)")
	flags.DurationVar(&options.LeaseDuration, "leader-elect-lease-duration", 15*time.Second, "how long a replica waits for a silent leader")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", `where metrics are served; "0" turns them off`)
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", ":8081", `where /healthz and /readyz are served; "0" turns them off`)
	flags.StringVar(&options.ProfilerAddress, "profiler-address", "", "where pprof is served (default: nowhere)")
	flags.IntVar(&options.Delivery.Workers, "concurrency", 16, "how many clusters are handled at a time")
	flags.DurationVar(&options.Delivery.AgentTimeout, "agent-timeout", 35*time.Minute, "how long a Fleet agent may be silent before its add-ons are Unknown; by default it checks in every 15 minutes")
	flags.DurationVar(&options.Delivery.RescueAfter, "rescue-after", time.Minute, "how long the agent has to apply a bootstrap add-on's fix before it is applied directly")
	flags.DurationVar(&options.Delivery.HealthInterval, "health-interval", time.Minute, "how often a ready add-on's health checks are read")
	flags.DurationVar(&options.RevisionGrace, "revision-grace", 15*time.Minute, "how long a revision is kept once nothing names it")
	flags.IntVarP(&verbosity, "v", "v", 0, "log verbosity")
	addHelmKind(cmd, &helmKind, "what a chart becomes (default: detected)")
	flags.BoolVar(&options.Delivery.Share, "share-fleet-objects", false, "let clusters with the same content share a Bundle or HelmOp, from each add-on's first install or next change")
	options.Registration.AddFlags(flags)
	sources.add(flags)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := options.Validate(); err != nil {
			return err
		}
		logger := logr.FromSlogHandler(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.Level(-verbosity)}))
		ctrl.SetLogger(logger)
		klog.SetLogger(logger)
		options.Delivery.HelmKind, options.Delivery.MirrorURL = fleet.Kind(helmKind), sources.mirrorURL()
		if sources.Mirror != "" && sources.mirrorURL() == "" {
			logger.Info("Clusters cannot pull from a mirror that is a folder, so every chart is embedded")
			options.Delivery.HelmKind = fleet.KindBundle
		}
		store, err := sources.open()
		if err != nil {
			return err
		}
		config, err := kube.config()
		if err != nil {
			return err
		}
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(managerGCPercent)
		}
		logger.Info("Starting", "version", currentVersion())
		return controllers.Run(cmd.Context(), config, store, options)
	}
	return cmd
}
