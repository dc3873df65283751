package migrate

import (
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/convert"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// successor is what takes an origin's place.
type successor struct {
	addons []string
	// newAddons and newSets are yet to be written. One that has a UID exists, and gets a new spec.
	newAddons []v1alpha1.Addon
	newSets   []v1alpha1.AddonSet
	// objects are what the ClusterResourceSet delivers.
	objects []inventory.Ref
	// running is the release that a HelmChartProxy has on the cluster which is about to leave.
	running workload.Revision
	// fault is why it cannot be used.
	fault error
}

// successorOf uses the converted Addons and AddonSets that are already on the management cluster, and converts what is missing.
func (n *namespace) successorOf(set *resourceSet) *successor {
	if known := n.successors[set.Name]; known != nil {
		return known
	}
	s := &successor{}
	n.successors[set.Name] = s
	objects, err := convert.Objects(set.object, &n.Tree)
	if err != nil {
		s.fault = obstaclef("%v", err)
	}
	for _, object := range objects {
		s.objects = append(s.objects, resourceset.RefOf(object))
	}
	for i := range n.Addons {
		if resourceset.ConvertedFrom(&n.Addons[i]) == set.Name {
			s.addons = append(s.addons, n.Addons[i].Name)
		}
	}
	if len(s.addons) == 0 || !slices.ContainsFunc(n.Sets, s.isGivenBy) {
		s.adopt(n, set, convert.ResourceSet(set.object, &n.Tree))
	}
	return s
}

func (s *successor) isGivenBy(set v1alpha1.AddonSet) bool {
	return slices.ContainsFunc(set.Spec.Addons, func(entry v1alpha1.Entry) bool { return slices.Contains(s.addons, entry.Name) })
}

// adopt takes from a conversion what is not on the management cluster yet.
func (s *successor) adopt(n *namespace, from origin, result convert.Result) {
	var lost []string
	for _, note := range result.Notes {
		if note.LeftOut {
			lost = append(lost, note.Message)
		}
	}
	if len(lost) > 0 {
		s.fault = obstaclef(`it does not convert whole: %s; or apply what "fitout convert" prints, to go ahead without that`, strings.Join(lost, "; "))
		return
	}
	for _, addon := range result.Addons {
		if slices.Contains(s.addons, addon.Name) {
			continue
		}
		if slices.ContainsFunc(n.Addons, func(other v1alpha1.Addon) bool { return other.Name == addon.Name }) {
			s.fault = obstaclef("Addon %s exists and lacks the annotation %s: %s/%s; add that, or rename it", addon.Name, resourceset.FromAnnotation, from.kind(), from.GetName())
		}
		s.addons, s.newAddons = append(s.addons, addon.Name), append(s.newAddons, addon)
	}
	if slices.ContainsFunc(n.Sets, s.isGivenBy) {
		return
	}
	for _, converted := range result.Sets {
		if slices.ContainsFunc(n.Sets, func(other v1alpha1.AddonSet) bool { return other.Name == converted.Name }) {
			s.fault = obstaclef("AddonSet %s does not give %s; keep that entry until the %s is retired", converted.Name, strings.Join(s.addons, ", "), from.kind())
		}
		s.newSets = append(s.newSets, converted)
	}
}
