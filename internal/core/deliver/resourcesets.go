package deliver

import (
	"slices"
	"strings"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// awaitTurn keeps a converted add-on off a cluster that its ClusterResourceSet or HelmChartProxy holds, whatever the strategy.
// If the add-on has been there, fitout lets go of it and deletes nothing.
func (a *addon) awaitTurn() *stop {
	origin, exists := a.Origins[a.Name]
	// The revision of a deleted Addon is still delivered.
	if set := a.setOf(a.Assignment); !exists && set != nil && a.rev != nil && a.rev.Builtin == "" {
		origin = set.Annotations[resourceset.FromAnnotation]
	}
	kind, name, _ := strings.Cut(origin, "/")
	byProxy := kind == chartproxy.Kind && slices.Contains(a.ChartProxies, name)
	bySet := kind == resourceset.Kind && slices.ContainsFunc(a.ResourceSets, func(set ResourceSet) bool { return set.Name == name })
	if a.RevisionNamespace != a.Cluster.Namespace || !byProxy && !bySet {
		return nil
	}
	if delivered := a.releasesOf(a.Name); len(delivered) > 0 {
		for _, d := range delivered {
			if verb := letGo(d); verb != "" {
				a.ask(verb, d)
			}
		}
		a.recheck(2 * time.Second)
		return progressing("gives its objects back to %s %s", kind, name)
	}
	reason, forget := plan.Reason(v1alpha1.ReasonResourceSetActive), a.forget
	if byProxy { // CAAPH goes on from Helm's history
		reason, forget = v1alpha1.ReasonChartProxyActive, func(addon string, release v1alpha1.Release) *stop {
			return a.do(DropValues{Addon: addon, Step: release.Step})
		}
	}
	for _, release := range a.Releases {
		if stopped := forget(a.Name, release); stopped != nil {
			return stopped
		}
	}
	*a.Assignment = v1alpha1.Assignment{Name: a.Name, Set: a.Set, Role: a.Role, Target: a.Target, Controls: a.Controls, Removal: a.Removal, FoundNamespaces: a.FoundNamespaces}
	a.status.Direct = ""
	return stopf(v1alpha1.StateBlocked, reason, "%s %s still serves this cluster", kind, name).
		then("run fitout migrate --cluster %s/%s", a.Cluster.Namespace, a.Cluster.Name)
}

// stepAside stops the repair of an add-on that runs, when a ClusterResourceSet has come to write its objects.
func (a *addon) stepAside() *stop {
	if len(a.ResourceSets) == 0 || a.refuseSecondWriter(inventory.Of(a.Releases...)) == nil {
		return nil
	}
	_, stopped := a.check() // the target may no longer have those objects
	if stopped != nil {
		a.setPaused(true)
	}
	return stopped
}

// refuseSecondWriter returns a stop if a ClusterResourceSet keeps writing any of the objects, Namespaces aside.
// Each time it does, it strips Helm's metadata.
func (a *addon) refuseSecondWriter(refs []inventory.Ref) *stop {
	for _, set := range a.ResourceSets {
		shared := seq.Filter(refs, func(ref inventory.Ref) bool {
			return !ref.IsNamespace() && slices.ContainsFunc(set.Writes, func(objects resourceset.Objects) bool { return objects.Has(ref) })
		})
		if len(shared) > 0 {
			a.recheck(lookAgain) // the set is watched, its sources are not
			return stopf(v1alpha1.StateBlocked, v1alpha1.ReasonResourceSetActive, "ClusterResourceSet %s still writes %s", set.Name, some(shared)).
				then("move the cluster off it with fitout migrate, or take those objects out of one side")
		}
	}
	return nil
}
