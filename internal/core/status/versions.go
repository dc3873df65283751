package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

// Spread is the versions of one add-on across clusters, the newest first.
type Spread struct {
	Addon    string
	Clusters int
	Versions []Use
}

// Use is the clusters that are given one version.
type Use struct {
	Version  string
	Clusters []string
	// Unready counts those of them that are not known to run it well.
	Unready int
}

// Spreads says which versions are where. A kept add-on counts: it still runs.
func (r Report) Spreads() (spreads []Spread) {
	for _, name := range r.AddonNames() {
		spread, uses := Spread{Addon: name}, map[string]Use{}
		for i := range r.Clusters {
			addon := r.Clusters[i].Addon(name)
			if addon == nil || addon.State == v1alpha1.StateSkipped {
				continue
			}
			use := uses[addon.Version]
			use.Version, use.Clusters = addon.Version, append(use.Clusters, r.Clusters[i].Key())
			if IsProblem(addon.State) && !addon.runs {
				use.Unready++
			}
			uses[addon.Version] = use
			spread.Clusters++
		}
		if spread.Versions = slices.SortedFunc(maps.Values(uses), func(a, b Use) int { return compareVersions(b.Version, a.Version) }); spread.Clusters > 0 {
			spreads = append(spreads, spread)
		}
	}
	return spreads
}

// compareVersions puts what is no version number before all that are.
func compareVersions(a, b string) int {
	parse := func(text string) *semver.Version {
		if version, err := semver.NewVersion(text); err == nil {
			return version
		}
		return &semver.Version{}
	}
	return cmp.Or(parse(a).Compare(parse(b)), strings.Compare(a, b))
}

// Readiness says how many clusters of one Kubernetes minor can go to the next.
type Readiness struct {
	// From and To are empty for the clusters whose minor is not known.
	From, To                string
	Ready, Blocked, Unknown int
	// Obstacles are the reasons of the blocked ones, each once.
	Obstacles []Obstacle
}

// Judged counts the clusters of which that is known.
func (r Readiness) Judged() int { return r.Ready + r.Blocked }

// Clusters counts all of the minor.
func (r Readiness) Clusters() int { return r.Judged() + r.Unknown }

// Obstacle is why an add-on cannot follow, and where.
type Obstacle struct {
	Message  string
	Clusters []string
}

// Readiness has the oldest minor first.
func (r Report) Readiness() []Readiness {
	byMinor := map[string]Readiness{}
	for _, c := range r.Clusters {
		minor := byMinor[c.Kubernetes]
		switch minor.From, minor.To = c.Kubernetes, plan.NextMinor(c.Kubernetes); c.Upgrade {
		case "":
			continue
		case v1alpha1.StateReady:
			minor.Ready++
		case v1alpha1.StateBlocked:
			minor.Blocked++
		default:
			minor.Unknown++
		}
		for _, limit := range c.Limits {
			i := slices.IndexFunc(minor.Obstacles, func(o Obstacle) bool { return o.Message == limit.Message })
			if i < 0 {
				i, minor.Obstacles = len(minor.Obstacles), append(minor.Obstacles, Obstacle{Message: limit.Message})
			}
			minor.Obstacles[i].Clusters = append(minor.Obstacles[i].Clusters, c.Key())
		}
		byMinor[c.Kubernetes] = minor
	}
	return slices.SortedFunc(maps.Values(byMinor), func(a, b Readiness) int { return compareVersions(a.From, b.From) })
}
