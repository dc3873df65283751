// Package registration gives each Cluster API Cluster its Fleet Cluster, or finds the one that another made.
//
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=fitout.cluster.x-k8s.io,resources=clusteraddons,verbs=list;watch
// +kubebuilder:rbac:groups=fleet.cattle.io,resources=clusters,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=fleet.cattle.io,resources=clustergroups;bundlenamespacemappings,verbs=list;watch;create;delete
// +kubebuilder:rbac:groups=management.cattle.io,resources=clusters,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=addons.cluster.x-k8s.io,resources=fleetaddonconfigs,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch
package registration

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// The modes say who creates Fleet Clusters.
const (
	ModeStandalone = "standalone"
	ModeRancher    = "rancher"
	ModeExisting   = "existing"
)

// RegisterLabel with the value "false" on a Cluster stops fitout from creating or updating its Fleet Cluster.
const RegisterLabel = v1alpha1.Prefix + "register"

// Options configure registration. The zero value is the default.
type Options struct {
	// Mode is one of the modes, or empty to detect it for each cluster as things are installed and removed.
	Mode string
	// NoClusterData leaves labels, class labels and templateValues off Fleet Clusters, and makes no ClusterGroups.
	NoClusterData bool
	// MapClassNamespaces lets users' Bundles in a class's namespace reach the namespaces of its Fleet Clusters.
	MapClassNamespaces bool
	// OnlyWithAddons leaves a cluster alone unless it has a ClusterAddons.
	OnlyWithAddons bool
	// Namespaces must be set if the manager's cache is limited to some.
	Namespaces []string
	// Handles says whether a cluster is this manager's. If nil, all are.
	Handles func(*clusterv1.Cluster) bool
}

// AddFlags adds the flags that set the options.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Mode, "registration", o.Mode, "who creates Fleet Clusters: standalone (fitout), rancher or existing (CAAPF or you); detected if left out")
	flags.BoolVar(&o.NoClusterData, "no-cluster-data", o.NoClusterData, "put no labels, class labels or templateValues on Fleet Clusters, and keep no ClusterGroups")
	flags.BoolVar(&o.MapClassNamespaces, "map-class-namespaces", o.MapClassNamespaces, "let Bundles in a ClusterClass's namespace reach every Fleet Cluster in a namespace where the class is used")
	flags.BoolVar(&o.OnlyWithAddons, "register-only-with-addons", o.OnlyWithAddons, "register only the clusters that have a ClusterAddons")
}

// Validate refuses options that cannot work.
func (o Options) Validate() error {
	if !slices.Contains([]string{"", ModeStandalone, ModeRancher, ModeExisting}, o.Mode) {
		return fmt.Errorf("--registration %q is not a mode; give standalone, rancher or existing, or leave it out to have it detected", o.Mode)
	}
	if o.NoClusterData && o.MapClassNamespaces {
		return errors.New("--map-class-namespaces needs the class data that --no-cluster-data turns off; give one of them")
	}
	return nil
}
