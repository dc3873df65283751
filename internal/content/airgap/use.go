// Package airgap lists what add-ons need from outside: their images, charts and manifests.
package airgap

import (
	"fmt"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Use is one add-on at one target.
type Use struct {
	// Subject says, for messages, whose it is.
	Subject  string
	Revision *revision.Revision
	Target   v1alpha1.Target
	Cluster  render.Cluster
}

// OfSets lists the sets' add-ons at every version that is listed or pinned. The targets have no inputs, so they suit downloads only.
func OfSets(sets []plan.Set) []Use {
	var uses []Use
	for _, set := range sets {
		for _, entry := range set.Members() {
			rev := set.Entries[entry.Name].Revision
			if rev == nil {
				continue
			}
			for _, version := range versionsOf(rev) {
				// A pin on an alias is meant for one cloud, and the others have no such version.
				if entry.Alias != "" && !slices.ContainsFunc(rev.Addon.Versions, func(row v1alpha1.Version) bool { return row.Version == version }) {
					continue
				}
				uses = append(uses, Use{Subject: fmt.Sprintf("AddonSet %s: %s", set.Key(), entry.Name), Revision: rev, Target: v1alpha1.Target{Version: version}})
			}
		}
	}
	return uses
}

func versionsOf(rev *revision.Revision) []string {
	var versions []string
	if rev.Entry.Version != "" || len(rev.Addon.Versions) == 0 {
		versions = append(versions, rev.Entry.Version)
	}
	for _, row := range rev.Addon.Versions {
		versions = append(versions, row.Version)
	}
	for _, override := range rev.Entry.Overrides {
		if override.Version != "" {
			versions = append(versions, override.Version)
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}
