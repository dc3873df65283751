package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// This file keeps a version within the Addon's maxMinorStep.

// stepsFrom is the version from which a rise counts, or empty if the add-on has none on the cluster.
func stepsFrom(a *v1alpha1.Assignment) string {
	if a == nil || len(a.Releases) == 0 {
		return ""
	}
	from := a.StepsFrom
	if from == "" {
		if from = a.Version; a.Previous != nil && (a.Unproven() || !begun(a)) {
			from = a.Previous.Version
		} else if a.Previous == nil && a.Recovered && a.Toward != "" {
			from = addMinors(a.Version, -1) // a lost record does not say whether this step was ready
		}
	}
	if CompareMinors(a.Version, from) < 0 {
		return a.Version
	}
	return from
}

// begun reports whether the recorded target may have reached the cluster.
func begun(a *v1alpha1.Assignment) bool {
	return a.Listed == "" || a.Listed == revision.TargetID(a.Target)
}

// chooseStep is chooseVersion, but stops at a listed version on the way if the choice is too far above from.
func chooseStep(rev *revision.Revision, pin string, running v1alpha1.Target, from, minor string) (versionChoice, *Problem) {
	choice, problem := chooseVersion(rev, pin, running.Version, minor)
	if problem != nil || rev.Addon.MaxMinorStep == 0 {
		return choice, problem
	}
	goal := choice.version
	way, problem := route(rev, from, goal, minor, pin == "")
	if problem != nil && goal != running.Version {
		return choice, problem
	}
	if len(way) > 1 && CompareMinors(running.Version, goal) < 0 {
		if goal, choice.version = way[len(way)-1], way[0]; CompareMinors(running.Version, from) > 0 {
			choice.version = running.Version // the last step has yet to prove itself
		}
		choice.toward = goal
		choice.warning = fmt.Sprintf("it gets %s on its way to %s, as its maxMinorStep is %d", choice.version, goal, rev.Addon.MaxMinorStep)
		if pin == "" && !running.Pinned {
			// The move with Kubernetes stays open, so that the next step waits for no rollout either.
			choice.minor = cmp.Or(running.Kubernetes, choice.minor)
		}
	} else if len(way) == 1 && goal != running.Version {
		choice.version = way[0]
	}
	return choice, nil
}

// route lists the versions that lead to a goal, the last included. If anyFit is set, it ends at the first that fits the minor.
// The whole way must be there before it begins, or a mistyped pin would upgrade the add-on as far as its table goes.
func route(rev *revision.Revision, from, goal, minor string, anyFit bool) ([]string, *Problem) {
	if from == "" || goal == "" || from == goal {
		return []string{goal}, nil
	}
	for _, version := range []string{from, goal} {
		if _, err := semver.NewVersion(version); err != nil {
			return nil, Problemf(v1alpha1.ReasonNoCompatibleVersion, "%s has maxMinorStep, and the version %s has no minor to count", rev.Entry.Name, version).
				Then("use versions such as 1.2.3, or take maxMinorStep out of the Addon")
		}
	}
	fitting, _ := versionsFor(rev.Addon.Versions, minor) // chooseVersion has reported a bad range
	var way []string
	for at := from; !InReach(rev.Addon, at, goal); {
		next := cmp.Or(furthest(rev.Addon, fitting, at, goal), furthest(rev.Addon, allVersions(rev.Addon), at, goal))
		if next == "" {
			return nil, Problemf(v1alpha1.ReasonNoCompatibleVersion, "%s cannot go from %s to %s: its maxMinorStep is %d, and its table has no step after %s",
				rev.Entry.Name, from, goal, rev.Addon.MaxMinorStep, at).Then("pin %s first", NextStep(rev.Addon, from, goal))
		}
		if at, way = next, append(way, next); anyFit && slices.Contains(fitting, at) {
			return way, nil
		}
	}
	return append(way, goal), nil
}

// NextStep names, for a message, the version to take next towards a goal that is out of reach.
func NextStep(addon v1alpha1.AddonSpec, from, goal string) string {
	return cmp.Or(furthest(addon, allVersions(addon), from, goal), "a version of "+addMinors(from, 1))
}

// furthest returns the version short of the goal that one step gets furthest with, or nothing.
func furthest(addon v1alpha1.AddonSpec, versions []string, from, goal string) string {
	best := from
	for _, version := range versions {
		if CompareMinors(version, best) > 0 && CompareMinors(version, goal) < 0 && InReach(addon, from, version) {
			best = version
		}
	}
	if best == from {
		return ""
	}
	return best
}

// InReach reports whether an add-on may go from one version to another at once.
// The next major's first minor comes after the last that the table lists of this one.
func InReach(addon v1alpha1.AddonSpec, from, to string) bool {
	if addon.MaxMinorStep == 0 || CompareMinors(to, from) <= 0 {
		return true
	}
	old, wanted := semver.MustParse(from), semver.MustParse(to) // or they would compare as equal
	if old.Major() == wanted.Major() {
		return int64(wanted.Minor()-old.Minor()) <= int64(addon.MaxMinorStep)
	}
	nextMajor := old.IncMajor().String()
	return wanted.Major() == old.Major()+1 && int64(wanted.Minor()) < int64(addon.MaxMinorStep) &&
		!slices.ContainsFunc(allVersions(addon), func(v string) bool { return CompareMinors(v, from) > 0 && CompareMinors(v, nextMajor) < 0 })
}

// CompareMinors orders versions by major and minor. One that has neither equals any other.
func CompareMinors(a, b string) int { return compareVersions(addMinors(a, 0), addMinors(b, 0)) }

func allVersions(addon v1alpha1.AddonSpec) []string {
	return seq.Map(addon.Versions, func(row v1alpha1.Version) string { return row.Version })
}
