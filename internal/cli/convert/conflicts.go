package convert

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// resolveConflicts keeps two add-ons on one cluster from having the same name, role or object.
// ClusterResourceSets and Fleet allow that, and fitout does not.
func resolveConflicts(drafts []*draft, clusters []*clusterv1.Cluster) {
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.abandoned })
	// ClusterResourceSets come first and so keep their names, which migrate must arrive at too. Fleet's objects yield only to them.
	rank := map[string]int{kindResourceSet: -1, kindChartProxy: 1, kindClusterProfile: 2, kindProfile: 2}
	slices.SortStableFunc(drafts, func(a, b *draft) int { return rank[a.key.Kind] - rank[b.key.Kind] })
	reached := reachedClusters(drafts, clusters)
	for i, later := range drafts {
		for _, earlier := range drafts[:i] {
			if earlier.key.Namespace != later.key.Namespace {
				continue
			}
			if earlier.name == later.name {
				later.rename(earlier.key.String() + " has its name")
			}
			if earlier.narrowed || later.narrowed || !mayOverlap(earlier.set.Clusters, later.set.Clusters) {
				continue
			}
			proven := slices.ContainsFunc(reached[earlier], func(name string) bool { return slices.Contains(reached[later], name) })
			p := pair{earlier: earlier, later: later, proven: proven}
			p.resolveSharedObjects()
			p.resolveSharedRole()
			earlier.supportIfNeeded(later)
			later.supportIfNeeded(earlier)
		}
	}
}

func clustersOf(tree *input.Tree) []*clusterv1.Cluster {
	var clusters []*clusterv1.Cluster
	for _, object := range tree.Others {
		if !cluster.IsCluster(object) {
			continue
		}
		if c, err := cluster.Decode(object); err == nil { // plan reports the others
			clusters = append(clusters, c)
		}
	}
	return clusters
}

// reachedClusters names, for each draft, the input's clusters that it selects.
func reachedClusters(drafts []*draft, clusters []*clusterv1.Cluster) map[*draft][]string {
	reached := map[*draft][]string{}
	for _, d := range drafts {
		set := &v1alpha1.AddonSet{ObjectMeta: d.meta(d.name), Spec: d.set}
		for _, c := range clusters {
			if plan.Match(set, false, c, nil).Selected {
				reached[d] = append(reached[d], c.Namespace+"/"+c.Name)
			}
		}
	}
	return reached
}

// pair is two drafts that one cluster may match.
type pair struct {
	earlier, later *draft
	// proven says that a cluster in the input matches both.
	proven bool
}

func (p pair) resolveSharedRole() {
	role := p.later.addon.Role
	if _, given := option(p.later, p.later.options.Roles); given || role == "" || role != p.earlier.addon.Role {
		return
	}
	if p.proven || covers(p.earlier.set.Clusters, p.later.set.Clusters) || covers(p.later.set.Clusters, p.earlier.set.Clusters) {
		p.later.addon.Role = ""
		p.later.tell("it gets no role after all: %s gives the same clusters a %s, and a cluster takes one add-on of a role", p.earlier.key, role)
	}
}

// resolveSharedObjects leaves a shared object to the set that reaches all the other's clusters.
func (p pair) resolveSharedObjects() {
	held := map[string]manifest.Object{}
	for _, object := range p.earlier.objects() {
		held[refOf(object).Key()] = object
	}
	var contested []string
	for _, object := range p.later.objects() {
		other, shared := held[refOf(object).Key()]
		if !shared {
			continue
		}
		keeper, giver, whole := p.choose(object)
		name := refOf(object).Describe()
		switch {
		case !whole && !p.proven:
			contested = append(contested, name)
			continue
		case !whole:
			giver.leaveOut("%s is left to %s, so a cluster that matches only this set will lack it; move it to a set of its own", name, keeper.key)
		case !slices.Equal(other.JSON, object.JSON):
			giver.leaveOut("its %s is left out: %s gives the same clusters a different one; make them agree", name, keeper.key)
		}
		giver.drop(object, name+", which "+keeper.key.Name+" delivers")
		keeper.supports(giver)
	}
	if len(contested) > 0 {
		p.later.tell("%s also delivers %s, and a cluster that matches both would have a conflict; if one can, move that to a set of its own", p.earlier.key, words.Some(contested))
	}
}

// choose says who keeps an object, and whether that one reaches every cluster of the other.
func (p pair) choose(object manifest.Object) (keeper, giver *draft, whole bool) {
	forward, backward := covers(p.earlier.set.Clusters, p.later.set.Clusters), covers(p.later.set.Clusters, p.earlier.set.Clusters)
	if backward && !forward || forward == backward && p.later.costOfDropping(object) > p.earlier.costOfDropping(object) {
		return p.later, p.earlier, backward
	}
	return p.earlier, p.later, forward
}

// costOfDropping helps to choose who keeps a shared object. Dropping it means copying the rest of its source,
// which is not done with secrets; and a bootstrap add-on may need it to bring the cluster up.
func (d *draft) costOfDropping(object manifest.Object) int {
	for _, s := range d.sources {
		if slices.ContainsFunc(s.objects, sameAs(object)) && (s.isSecret() || slices.ContainsFunc(s.objects, holdsSecret)) {
			return 2
		}
	}
	if d.addon.Bootstrap {
		return 1
	}
	return 0
}

func sameAs(object manifest.Object) func(manifest.Object) bool {
	key := refOf(object).Key()
	return func(other manifest.Object) bool { return other.Name == object.Name && refOf(other).Key() == key }
}

func (d *draft) drop(object manifest.Object, what string) {
	d.gaveUp = true
	for _, s := range d.sources {
		// An exact repeat in a later source would bring the object back.
		if slices.ContainsFunc(s.objects, sameAs(object)) || slices.ContainsFunc(s.repeats, sameAs(object)) {
			s.objects = slices.DeleteFunc(s.objects, sameAs(object))
			s.omit(what)
		}
	}
}

// supports makes the draft a bootstrap add-on if it delivers something that one needs.
func (d *draft) supports(other *draft) {
	if _, given := option(d, d.options.Bootstrap); other.addon.Bootstrap && !d.addon.Bootstrap && !given {
		d.addon.Bootstrap = true
		d.tell("it gets bootstrap: true, because it delivers objects that %s needs; --bootstrap %s=false overrides that", other.key, d.key.Name)
	}
}

// supportIfNeeded looks for what a bootstrap add-on's pods cannot start without: a CCM's credentials, or Calico's Installation.
func (d *draft) supportIfNeeded(other *draft) {
	if d.addon.Bootstrap || !other.addon.Bootstrap {
		return
	}
	workloads := slices.DeleteFunc(other.objects(), func(o manifest.Object) bool { return !refOf(o).IsWorkload() })
	for _, object := range d.objects() {
		if slices.ContainsFunc(workloads, func(workload manifest.Object) bool { return needs(workload, object) }) {
			d.supports(other)
		}
	}
}

func needs(workload, object manifest.Object) bool {
	switch object.Kind {
	case "Namespace":
		return object.Name == workload.Namespace && object.Name != metav1.NamespaceSystem
	case kindSecret, kindConfigMap, "ServiceAccount":
		return object.Namespace == workload.Namespace && bytes.Contains(workload.JSON, []byte(asJSON(object.Name)))
	case "Installation":
		return refOf(object).Group() == "operator.tigera.io" && workload.Name == "tigera-operator"
	}
	return false
}
