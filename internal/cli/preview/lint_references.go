package preview

import (
	"fmt"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Selects reports whether a set reaches a cluster.
func (w *World) Selects(set plan.Set, c *clusterv1.Cluster) bool {
	return plan.Match(set.AddonSet, set.UsesSecrets, c, w.NamespaceLabels[c.Namespace]).Selected
}

// EmptyWaves has the positions of a set's waves that none of its clusters is in. A set with no cluster has none.
func (w *World) EmptyWaves(set plan.Set) (empty []int) {
	policy, taken := rollout.PolicyOf(set.Spec.Rollout, nil), map[int]bool{}
	for _, c := range w.Clusters {
		if len(policy.Waves) > 0 && w.Selects(set, c) {
			taken[policy.WaveOf(c.Labels)] = true
		}
	}
	for i := range policy.Waves {
		if len(taken) > 0 && !taken[i] {
			empty = append(empty, i)
		}
	}
	return empty
}

// waves warns of one that protects nothing: its canaries would change with everyone else.
func (l linter) waves(w *World) {
	for _, set := range w.Sets {
		if set.Namespace != l.object.Namespace || set.Name != l.object.Name {
			continue
		}
		for _, i := range w.EmptyWaves(set) {
			wave := set.Spec.Rollout.Waves[i]
			alone, message := rollout.Policy{Waves: []v1alpha1.Wave{wave}}, "matches nothing among the set's clusters; check its labels"
			if slices.ContainsFunc(w.Clusters, func(c *clusterv1.Cluster) bool { return alone.WaveOf(c.Labels) == 0 && w.Selects(set, c) }) {
				message = "matches nothing that an earlier wave does not take; put it before that one"
			}
			l.note(fmt.Sprintf("spec.rollout.waves[%d].selector", i), "the wave "+wave.Name+" "+message, true)
		}
	}
}

// dependable lists the names and roles that a dependsOn can mean.
func dependable(addons []v1alpha1.Addon, w *World) []string {
	known := []string{v1alpha1.CloudController, v1alpha1.CloudStorage}
	for _, addon := range addons {
		known = append(known, addon.Name, addon.Spec.Role)
	}
	for _, name := range bundles.Names() {
		builtin, _, _ := bundles.Get(name)
		known = append(known, name, builtin.Spec.Role)
	}
	for _, set := range w.Sets {
		for name, entry := range set.Entries {
			if known = append(known, name); entry.Revision != nil {
				known = append(known, entry.Revision.Addon.Role)
			}
		}
	}
	return known
}

// dependencies warns of a name that nothing has. The manager ignores it, so a slip would silently lose the order.
func (l linter) dependencies(addon v1alpha1.AddonSpec, known []string) {
	for i, name := range addon.DependsOn {
		if !slices.Contains(known, name) {
			l.note(fmt.Sprintf("spec.dependsOn[%d]", i), "no known add-on or role is named "+name+", so nothing is waited for"+words.Hint(name, known), true)
		}
	}
}
