package registration

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// facts is what the caches hold about one cluster.
type facts struct {
	cluster   *clusterv1.Cluster
	installed fleet.Installed
	beside    []fleet.Cluster
	// imported is its management Cluster in Rancher, and inWorkspace the Fleet Cluster where that leads.
	imported    *fleet.Import
	inWorkspace *fleet.Cluster
	// made and madeInWorkspace are the same for a cluster that Rancher provisions.
	made            *fleet.Import
	madeInWorkspace *fleet.Cluster
	namespaceLabels map[string]string
	// kubeconfigVersion is empty while the kubeconfig Secret is absent.
	kubeconfigVersion string
	// excluded says why fitout does not register the cluster, if so.
	excluded string
}

// place is where a cluster's Fleet Cluster is, or will be.
type place struct {
	mode   string
	target fleet.Target
	// found is that Fleet Cluster, if it exists. In standalone mode it may be a former Cluster's.
	found *fleet.Cluster
	// own is the one that fitout created under the cluster's name, even if another has taken over since.
	own *fleet.Cluster
	// agentScope is what the Fleet Cluster is expected to have, while it does not exist.
	agentScope string
	// obstacle is what keeps it from being made.
	obstacle obstacle
}

// obstacle is why a cluster is not registered. It is stuck if someone has to act.
type obstacle struct {
	message string
	stuck   bool
}

func waiting(format string, args ...any) obstacle {
	return obstacle{message: fmt.Sprintf(format, args...)}
}

func stuck(format string, args ...any) obstacle {
	return obstacle{message: fmt.Sprintf(format, args...), stuck: true}
}

// currentImport prefers the oldest, so that copying Turtles' labels onto a new management Cluster captures nothing.
func currentImport(imports []fleet.Import) *fleet.Import {
	imports = slices.DeleteFunc(slices.Clone(imports), func(i fleet.Import) bool { return i.Deleting })
	if len(imports) == 0 {
		return nil
	}
	return new(slices.MinFunc(imports, func(a, b fleet.Import) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	}))
}

func standaloneTarget(c *clusterv1.Cluster) fleet.Target {
	return fleet.StandaloneTarget(client.ObjectKeyFromObject(c), c.Labels)
}

// locate finds a cluster's Fleet Cluster: one that exists, else one that Rancher or CAAPF is expected to create.
// Only if there is neither does fitout create its own.
func locate(mode string, f facts) place {
	own := f.first(func(c fleet.Cluster) bool { return c.Origin.Name == f.cluster.Name })
	foreign := f.foreign()
	var p place
	switch {
	case mode == ModeRancher, mode != ModeExisting && f.rancherCluster() != nil:
		p = underRancher(f)
	case foreign != nil:
		p = existing(f, foreign)
	case own != nil:
		p = place{mode: ModeStandalone, target: standaloneTarget(f.cluster), found: own}
	case f.isProvisioned():
		p = provisioned(f)
	case mode == ModeExisting:
		p = existing(f, nil)
	case f.imported != nil && (f.imported.Workspace != "" || !f.imported.ExternallyManaged):
		p = underRancher(f)
	case mode == "" && f.installed.CAAPF:
		p = existing(f, nil)
	case mode == "" && f.installed.Rancher:
		p = underRancher(f)
	default:
		p = place{mode: ModeStandalone, target: standaloneTarget(f.cluster), obstacle: f.nameTaken()}
	}
	p.own = own
	if p.found != nil && p.mode != ModeStandalone {
		p.target.Shard = cmp.Or(f.cluster.Labels[fleet.ShardLabel], p.found.Shard)
	}
	if !f.installed.Fleet {
		p.obstacle = stuck("Fleet is not installed: the API server has no clusters.fleet.cattle.io; install Fleet")
	}
	return p
}

// first returns the oldest of the Fleet Clusters beside the cluster that match.
func (f facts) first(matches func(fleet.Cluster) bool) *fleet.Cluster {
	found := slices.DeleteFunc(slices.Clone(f.beside), func(c fleet.Cluster) bool { return !matches(c) })
	if len(found) == 0 {
		return nil
	}
	return new(slices.MinFunc(found, func(a, b fleet.Cluster) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	}))
}

// foreign finds a Fleet Cluster that another made. A name alone never claims one of Rancher's or of another Cluster.
func (f facts) foreign() *fleet.Cluster {
	return cmp.Or(
		f.first(func(c fleet.Cluster) bool { return c.Origin.UID == "" && c.OwnedBy(f.cluster.UID) }),
		f.first(func(c fleet.Cluster) bool {
			return c.Origin.UID == "" && c.Name == f.cluster.Name && len(c.Owners) == 0 && c.RancherName == ""
		}),
	)
}

// nameTaken explains a Fleet Cluster of the cluster's name that is not the cluster's.
func (f facts) nameTaken() obstacle {
	taken := f.first(func(c fleet.Cluster) bool { return c.Name == f.cluster.Name })
	switch {
	case taken == nil:
		return obstacle{}
	case len(taken.Owners) > 0 && taken.Owners[0].Name == f.cluster.Name:
		return waiting("Fleet Cluster %s/%s belongs to a former Cluster of this name; waiting for it to be garbage-collected", taken.Namespace, taken.Name)
	}
	return stuck("Fleet Cluster %s/%s belongs to Rancher or to another Cluster; if it is this cluster, give it an owner reference to this Cluster", taken.Namespace, taken.Name)
}

func existing(f facts, found *fleet.Cluster) place {
	p := place{mode: ModeExisting, target: standaloneTarget(f.cluster), found: found, agentScope: f.installed.CAAPFAgentNamespace}
	switch {
	case found != nil:
		p.target.Name = found.Name
	case f.installed.CAAPF:
		p.obstacle = cmp.Or(f.nameTaken(), waiting("waiting for CAAPF to create the Fleet Cluster, which it does once the control plane is initialized; if it does not, check that its FleetAddonConfig selects this cluster"))
	default:
		p.obstacle = cmp.Or(f.nameTaken(), stuck("there is no Fleet Cluster %s/%s, nor one that this Cluster owns; create it, or run fitout with --registration standalone", p.target.Namespace, p.target.Name))
	}
	return p
}

func (f facts) rancherCluster() *fleet.Cluster {
	if f.imported == nil || f.inWorkspace == nil || f.inWorkspace.RancherName != f.imported.Name {
		return nil
	}
	return f.inWorkspace
}

// underRancher expects no agent scope: Rancher sets spec.agentNamespace only for its own local cluster.
func underRancher(f facts) place {
	p := place{mode: ModeRancher, found: f.rancherCluster()}
	if p.found == nil && f.isProvisioned() {
		return provisioned(f)
	}
	imported := f.imported
	switch {
	case imported == nil:
		p.obstacle = f.notImported()
	case imported.Workspace == "" && imported.ExternallyManaged:
		p.obstacle = stuck("Rancher will make no Fleet Cluster, because its cluster %s has the annotation %s; set spec.fleetWorkspaceName there, or run fitout with --registration standalone, or existing if CAAPF makes it", imported.Name, fleet.ExternallyManagedAnnotation)
	case imported.Workspace == "":
		p.obstacle = waiting("waiting for Rancher to give its cluster %s a workspace; if it does not, check its setting fleet-default-workspace-name", imported.Name)
	default:
		p.target = fleet.Target{
			Namespace: imported.Workspace, Name: imported.Name,
			LabelKey: fleet.RancherNameLabel, LabelValue: imported.Name, Shard: f.cluster.Labels[fleet.ShardLabel],
		}
		if p.found == nil {
			p.obstacle = waiting("waiting for Rancher to create Fleet Cluster %s/%s, which it does once its agent has connected; that needs the cluster's network", imported.Workspace, imported.Name)
		}
	}
	return p
}

func (f facts) isProvisioned() bool { return f.cluster.Spec.ControlPlaneRef.Kind == "RKEControlPlane" }

// provisioned finds a cluster that Rancher made itself. Its Fleet Cluster has its name, and is beside it unless it was moved
// to another workspace. One that has its management Cluster's name is an imported cluster's.
func provisioned(f facts) place {
	p := place{mode: ModeRancher, found: f.first(func(c fleet.Cluster) bool {
		return c.Name == f.cluster.Name && c.RancherName != "" && c.RancherName != c.Name
	})}
	if f.made != nil {
		if p.found = f.madeInWorkspace; p.found != nil && p.found.RancherName != f.made.Name {
			p.found = nil
		}
	}
	if p.found == nil {
		p.obstacle = waiting("waiting for Rancher, which provisions this cluster, to create Fleet Cluster %s; it does so once its agent has connected, and that needs the cluster's network", f.cluster.Name)
	} else {
		p.target = fleet.Target{Namespace: p.found.Namespace, Name: p.found.Name, LabelKey: fleet.RancherNameLabel, LabelValue: p.found.RancherName}
	}
	return p
}

func (f facts) notImported() obstacle {
	label, onCluster := f.cluster.Labels[fleet.AutoImportLabel]
	if !onCluster {
		label = f.namespaceLabels[fleet.AutoImportLabel]
	}
	autoImport, _ := strconv.ParseBool(label) // anything else is no
	_, wasImported := f.cluster.Annotations[fleet.ImportedAnnotation]
	switch {
	case !f.installed.Rancher:
		return stuck("Rancher is not installed: the API server has no clusters.management.cattle.io; install it, or run fitout without --registration rancher")
	case !autoImport:
		return stuck("Rancher will not import this cluster; label it or its namespace %s=true, or run fitout with --registration standalone", fleet.AutoImportLabel)
	case wasImported:
		return stuck("Rancher will not import this cluster again; remove the annotation %q from the Cluster", fleet.ImportedAnnotation)
	}
	return waiting("waiting for Turtles to import the cluster into Rancher, which it does once the control plane is available; if it does not, check that Turtles runs")
}
