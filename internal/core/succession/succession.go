// Package succession decides how an add-on takes over from one that the cluster is no longer given.
// It has no client of its own: the controller and "fitout migrate --to-catalog" both call it.
package succession

import (
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// RecreateAnnotation on a Cluster names the add-ons, separated by commas, that may delete a workload
// of their predecessor's when an immutable field differs.
const RecreateAnnotation = v1alpha1.Prefix + "recreate"

// MayRecreate lists the add-ons that a Cluster's annotations allow that.
func MayRecreate(annotations map[string]string) []string {
	return strings.FieldsFunc(annotations[RecreateAnnotation], func(r rune) bool { return r == ',' || r == ' ' })
}

// Holds reports whether an add-on's record lists an object.
func Holds(a v1alpha1.Assignment, ref inventory.Ref) bool {
	return slices.ContainsFunc(inventory.Of(a.Releases...), func(held inventory.Ref) bool { return held.Key() == ref.Key() })
}

// Predecessors lists the kept add-ons that hold any of the objects, Namespaces aside.
func Predecessors(record v1alpha1.ClusterAddonsSpec, refs []inventory.Ref) []v1alpha1.Assignment {
	return slices.DeleteFunc(slices.Clone(record.Addons), func(a v1alpha1.Assignment) bool {
		return a.Removal != v1alpha1.RemovalKept || !slices.ContainsFunc(refs, func(ref inventory.Ref) bool { return !ref.IsNamespace() && Holds(a, ref) })
	})
}

// Without returns the releases less the objects that another add-on has taken, and less those left empty.
func Without(releases []v1alpha1.Release, taken []inventory.Ref) []v1alpha1.Release {
	var left []v1alpha1.Release
	for _, release := range releases {
		release.Objects = slices.DeleteFunc(slices.Clone(release.Objects), func(line string) bool {
			key := inventory.Parse(line).Key()
			return slices.ContainsFunc(taken, func(ref inventory.Ref) bool { return ref.Key() == key })
		})
		if len(release.Objects) > 0 {
			left = append(left, release)
		}
	}
	return left
}

// Rewritten reports whether an inherited object is replaced whole, because Helm would leave the fields that only
// the old one had. The other kinds hold data or allocations that a replacement could lose.
func Rewritten(ref inventory.Ref) bool {
	switch ref.Group() {
	case "apps", "policy", "rbac.authorization.k8s.io":
		return true
	}
	return ref.Group() == "" && ref.Kind == "ConfigMap"
}
