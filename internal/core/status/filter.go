package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Filter narrows a report. A field that is empty lets every cluster through.
type Filter struct {
	// Search has words that must each be in a cluster's name, class or labels, or in an add-on's name, version or message.
	Search           string
	Namespace, Class string
	// Label is a label selector.
	Label string
	// Version, and with Addon also State, are asked of one add-on.
	Addon, Version string
	State          v1alpha1.State
	Set            string
	// Cause is the ID of the first blocker.
	Cause string
	// Kubernetes is a minor, or "unknown".
	Kubernetes string
	Upgrade    v1alpha1.State
}

// Where returns the clusters that pass a filter. It fails only for a malformed selector.
func (r Report) Where(f Filter) (Report, error) {
	selector, err := labels.Parse(f.Label)
	if err != nil {
		return Report{}, fmt.Errorf("%q is not a label selector such as env=prod,tier!=gold: %w", f.Label, err)
	}
	search := strings.Fields(strings.ToLower(f.Search))
	return Sorted(seq.Filter(r.Clusters, func(c Cluster) bool {
		return fits(f.Namespace, c.Namespace) && fits(f.Class, c.Class) && fits(f.Kubernetes, cmp.Or(c.Kubernetes, "unknown")) && fits(f.Upgrade, c.Upgrade) &&
			(f.Set == "" || slices.Contains(c.Sets, f.Set)) && (f.Cause == "" || c.Blocker != nil && c.Blocker.ID() == f.Cause) &&
			selector.Matches(labels.Set(c.Labels)) && f.fitsAddons(c) && c.mentions(search)
	})), nil
}

func fits[T ~string](wanted, value T) bool { return wanted == "" || wanted == value }

func (f Filter) fitsAddons(c Cluster) bool {
	if f.Addon == "" {
		return fits(f.State, c.State) && (f.Version == "" || slices.ContainsFunc(c.Addons, func(a Addon) bool { return a.Version == f.Version }))
	}
	addon := c.Addon(f.Addon)
	return addon != nil && fits(f.Version, addon.Version) && (f.State == addon.State || f.State == "" && addon.State != v1alpha1.StateSkipped)
}

func (c Cluster) mentions(search []string) bool {
	if len(search) == 0 {
		return true
	}
	parts := []string{c.Key(), c.Class, labels.Set(c.Labels).String()}
	if c.Blocker != nil {
		parts = append(parts, c.Blocker.Reason, c.Blocker.Message)
	}
	for _, addon := range c.Addons {
		if addon.State != v1alpha1.StateSkipped {
			parts = append(parts, addon.Name, addon.Version, addon.Message)
		}
	}
	text := strings.ToLower(strings.Join(parts, " "))
	return !slices.ContainsFunc(search, func(word string) bool { return !strings.Contains(text, word) })
}
