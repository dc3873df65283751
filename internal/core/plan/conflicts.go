package plan

import (
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// oneOffer picks among what the selecting sets say about one add-on.
func oneOffer(offers []Decision, recorded *v1alpha1.Assignment) Decision {
	giving := slices.DeleteFunc(slices.Clone(offers), func(d Decision) bool { return d.Action == Skip })
	switch len(giving) {
	case 0:
		return offers[0]
	case 1:
		return giving[0]
	}
	chosen, sets := giving[0], []string{}
	for _, offer := range giving {
		sets = append(sets, offer.Set)
		if recorded != nil && recorded.Set == offer.Set {
			chosen = offer
		}
	}
	chosen.Fail(Problemf(v1alpha1.ReasonConflict, "AddonSets %s both give %s to this cluster", strings.Join(sets, " and "), chosen.Name).
		Then("take it out of one, or narrow a selector"))
	if slices.ContainsFunc(giving, func(d Decision) bool { return d.Pending() }) {
		chosen.Fail(pending) // that set may yet skip the cluster
	}
	return chosen
}

// refuseSharedRoles keeps a second CNI, or any second add-on of a role, off the cluster.
func refuseSharedRoles(decisions []Decision, recorded v1alpha1.ClusterAddonsSpec) {
	given := map[string]bool{}
	for _, d := range decisions {
		given[d.Name] = d.Action != Skip
	}
	for i := range decisions {
		d := &decisions[i]
		role := roleOf(*d, recorded)
		if role == "" || d.Action == Skip || d.Action == Error && d.Now == nil {
			continue
		}
		for _, other := range decisions {
			switch {
			case other.Name == d.Name || !given[other.Name] || roleOf(other, recorded) != role:
			case other.Pending():
				d.Fail(pending) // the other may yet skip the cluster
			default:
				d.Fail(Problemf(v1alpha1.ReasonConflict, "%s (AddonSet %s) and %s (AddonSet %s) both have the role %s", d.Name, d.Set, other.Name, other.Set, role).
					Then("give the cluster only one"))
			}
		}
		own := recorded.Addon(d.Name)
		if d.Action == Error && d.Now == nil || d.Controls.Adopt || own != nil && len(own.Releases) > 0 {
			continue
		}
		for _, left := range recorded.Addons {
			if !given[left.Name] && left.Role == role && len(left.Releases) > 0 {
				d.Fail(Problemf(v1alpha1.ReasonConflict, "%s is still on the cluster and has the role %s, as %s does", left.Name, role, d.Name).
					Then("uninstall it, or set adopt: true to go ahead"))
			}
		}
	}
}

func roleOf(d Decision, recorded v1alpha1.ClusterAddonsSpec) string {
	if d.Revision != nil {
		return d.Revision.Addon.Role
	}
	if assignment := recorded.Addon(d.Name); assignment != nil {
		return assignment.Role
	}
	return ""
}

// DependsOn reports whether an add-on waits for the one of that name and role.
func DependsOn(addon v1alpha1.AddonSpec, name, role string) bool {
	return slices.ContainsFunc(addon.DependsOn, func(wanted string) bool { return revision.GoesBy(name, wanted) || role != "" && role == wanted })
}

// inDependencyOrder puts each add-on after those that it depends on, and fails the members of a cycle.
func inDependencyOrder(decisions []Decision) []Decision {
	var order, path []int
	var visit func(i int)
	visit = func(i int) {
		if start := slices.Index(path, i); start >= 0 {
			failCycle(decisions, path[start:])
			return
		}
		if slices.Contains(order, i) {
			return
		}
		path = append(path, i)
		if d := decisions[i]; d.Revision != nil && d.Action != Skip {
			for j, other := range decisions {
				named := DependsOn(d.Revision.Addon, other.Name, roleOf(other, v1alpha1.ClusterAddonsSpec{}))
				if named && other.Action != Skip && (j != i || slices.Contains(d.Revision.Addon.DependsOn, d.Name)) {
					visit(j)
				}
			}
		}
		path, order = path[:len(path)-1], append(order, i)
	}
	for i := range decisions {
		visit(i)
	}
	sorted := make([]Decision, len(order))
	for position, i := range order {
		sorted[position] = decisions[i]
	}
	return sorted
}

func failCycle(decisions []Decision, cycle []int) {
	names := seq.Map(cycle, func(i int) string { return decisions[i].Name })
	for _, i := range cycle {
		decisions[i].Fail(Problemf(v1alpha1.ReasonDependencyCycle, "dependsOn forms a cycle: %s -> %s", strings.Join(names, " -> "), names[0]).
			Then("remove one of these dependencies"))
	}
}
