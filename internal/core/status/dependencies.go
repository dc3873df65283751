package status

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Dependent is an add-on with those that it waits for.
type Dependent struct {
	Addon
	// After leaves out what it also waits for through another.
	After []string
}

// Dependencies lists the add-ons that a cluster is given, in the order of delivery.
// One that lacks its definition shows only what it is waiting for now.
func (c Cluster) Dependencies(definitions map[string]*v1alpha1.AddonSpec) (all []Dependent) {
	definition := func(name string) v1alpha1.AddonSpec { return *cmp.Or(definitions[name], &v1alpha1.AddonSpec{}) }
	through := map[string]sets.Set[string]{}
	for _, addon := range c.Addons {
		if addon.State == v1alpha1.StateSkipped || addon.State == v1alpha1.StateKept {
			continue
		}
		var direct []string
		indirect := sets.New[string]()
		for _, earlier := range all {
			if plan.DependsOn(definition(addon.Name), earlier.Name, definition(earlier.Name).Role) || slices.Contains(addon.waitsFor, earlier.Name) {
				direct, indirect = append(direct, earlier.Name), indirect.Union(through[earlier.Name])
			}
		}
		all = append(all, Dependent{addon, seq.Filter(direct, func(name string) bool { return !indirect.Has(name) })})
		through[addon.Name] = indirect.Insert(direct...)
	}
	return all
}
