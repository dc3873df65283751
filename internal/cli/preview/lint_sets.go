package preview

import (
	"fmt"
	"slices"
	"strconv"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// LintWhole is Lint for an input that is all there is, so that a set must resolve and should select a cluster.
// The first of examples shows why a set selects none.
func LintWhole(tree *input.Tree, w *World, examples []*clusterv1.Cluster) (all []Mistake) {
	if len(w.Sets) == 0 {
		all = append(all, Mistake{"the input has no AddonSet", true})
	}
	all = append(all, Lint(tree, w)...)
	for _, set := range w.Sets {
		var unresolved []Mistake
		for _, m := range set.Members() {
			if problem := set.Entries[m.Name].Problem; problem != nil {
				position := tree.Position("AddonSet", set.Namespace, set.Name, "spec", "addons", strconv.Itoa(m.Index), "name")
				unresolved = append(unresolved, Mistake{Message: fmt.Sprintf("%s: AddonSet %s: spec.addons[%d] (%s): %s", position, set.Key(), m.Index, set.Spec.Addons[m.Index].Name, problem.Message)})
			}
		}
		all = append(all, slices.Compact(unresolved)...) // an alias has its entry's mistake once for each cloud
		if fault := w.reachOf(set, examples); fault != "" {
			all = append(all, Mistake{fmt.Sprintf("%s: AddonSet %s %s", tree.Position("AddonSet", set.Namespace, set.Name, "spec", "clusters"), set.Key(), fault), true})
		}
	}
	return all
}

// reachOf says what is wrong with the clusters that a set selects, if anything.
func (w *World) reachOf(set plan.Set, examples []*clusterv1.Cluster) string {
	var barred []string
	var reason string
	selects := false
	for _, c := range w.Clusters {
		match := plan.Match(set.AddonSet, set.UsesSecrets, c, w.NamespaceLabels[c.Namespace])
		if selects = selects || match.Selected; match.Faulty {
			barred, reason = append(barred, Key(c).String()), match.Reason
		}
	}
	switch {
	case len(barred) > 0:
		return "does not reach " + words.Some(barred) + ": " + reason
	case selects:
		return ""
	case len(examples) == 0:
		return "matches no cluster in the input"
	}
	c := examples[0]
	return fmt.Sprintf("matches no cluster in the input; for %s, %s", Key(c), plan.Match(set.AddonSet, set.UsesSecrets, c, w.NamespaceLabels[c.Namespace]).Reason)
}
