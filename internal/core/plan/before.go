package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// This file moves an add-on with upgradeOrder Before ahead of the control plane.

// mostMinors bounds the work that a mistyped version can cause.
const mostMinors = 16

// GoesFirst reports whether an add-on moves before the control plane. A cloud controller may never be newer than its API servers.
func GoesFirst(addon v1alpha1.AddonSpec) bool {
	return addon.UpgradeOrder == v1alpha1.UpgradeBefore && addon.Role != v1alpha1.RoleCCM
}

// Lead is how an add-on that goes first stands before an upgrade.
type Lead struct {
	// MoveTo is the version that it has yet to take. It is empty if it need not move, or cannot.
	MoveTo string
	// Fits says that the table has nothing against its present version on the next minor.
	Fits bool
}

// LeadOf judges what an add-on runs for an upgrade from one minor to another.
func LeadOf(rev *revision.Revision, a *v1alpha1.Assignment, minor, to string) Lead {
	next, _ := versionsFor(rev.Addon.Versions, addMinors(minor, 1))
	lead := Lead{Fits: slices.Contains(next, a.Version) || !slices.Contains(allVersions(rev.Addon), a.Version)}
	if !a.Pinned && a.SyncPolicy != v1alpha1.SyncOnce {
		lead.MoveTo = endAhead(rev, a.Version, minor, to)
	}
	return lead
}

// chooseInOrder is chooseStep, but an add-on that goes first also looks to the minor that is asked for.
func (in Input) chooseInOrder(rev *revision.Revision, pin string, running v1alpha1.Target, from, minor string) (versionChoice, *Problem) {
	if pin != "" || !GoesFirst(rev.Addon) {
		return chooseStep(rev, pin, running, from, minor)
	}
	choice, problem := chooseStep(preferring(rev, hadItLed(rev, running, minor)), "", running, from, minor)
	if problem != nil || choice.toward != "" {
		return choice, problem
	}
	way := wayAhead(rev, choice.version, minor, in.View.Upgrade.To)
	for _, version := range way {
		if InReach(rev.Addon, from, version) {
			choice.version = version
		}
	}
	if len(way) > 0 && choice.version != way[len(way)-1] {
		choice.toward = way[len(way)-1]
	}
	return choice, nil
}

// wayAhead lists the steps to the version that fits the running minor and the most of those that follow, up to another.
// It is empty if no version in reach lasts longer than the one at hand. The hook is read once, so one move must go far.
func wayAhead(rev *revision.Revision, at, minor, to string) []string {
	now, _ := versionsFor(rev.Addon.Versions, minor) // chooseVersion reports a bad range
	var best []string
	lasting := now
	for _, later := range minorsAfter(minor, to) {
		fitting, _ := versionsFor(rev.Addon.Versions, later)
		if lasting = seq.Filter(lasting, func(version string) bool { return slices.Contains(fitting, version) }); slices.Contains(lasting, at) {
			continue
		}
		for _, goal := range lasting {
			way := []string{goal}
			if rev.Addon.MaxMinorStep > 0 {
				way, _ = route(rev, at, goal, minor, false) // without a way, the next may have one
			}
			way = way[:slices.IndexFunc(way, func(version string) bool { return slices.Contains(lasting, version) })+1]
			if len(way) > 0 && !slices.ContainsFunc(way, func(version string) bool { return !slices.Contains(now, version) }) {
				best = way
				break
			}
		}
	}
	return best
}

// endAhead is where that way ends, if there is one.
func endAhead(rev *revision.Revision, at, minor, to string) string {
	if way := wayAhead(rev, at, minor, to); len(way) > 0 {
		return way[len(way)-1]
	}
	return ""
}

// hadItLed is the version that a running target would have by now, had it gone ahead of each minor since its own.
// So diff, and a manager that was down meanwhile, end where one that watched the upgrade does.
func hadItLed(rev *revision.Revision, running v1alpha1.Target, minor string) string {
	version := running.Version
	for _, next := range minorsAfter(running.Kubernetes, minor) {
		version = cmp.Or(endAhead(rev, version, addMinors(next, -1), minor), version)
		if choice, problem := chooseVersion(rev, "", version, next); problem == nil {
			version = choice.version
		}
	}
	return version
}

// preferring returns the revision with one version first in its table.
func preferring(rev *revision.Revision, version string) *revision.Revision {
	i := slices.Index(allVersions(rev.Addon), version)
	if i <= 0 {
		return rev
	}
	reordered, table := *rev, rev.Addon.Versions
	reordered.Addon.Versions = slices.Concat(table[i:i+1], table[:i], table[i+1:])
	return &reordered
}

// minorsAfter lists the minors above one, up to and with another.
func minorsAfter(minor, last string) []string {
	var minors []string
	for CompareMinors(minor, last) < 0 && len(minors) < mostMinors {
		minor = addMinors(minor, 1)
		minors = append(minors, minor)
	}
	return minors
}

// orderWarnings says what upgradeOrder does in an upgrade that is asked for or previewed, and where it does nothing.
func (in Input) orderWarnings(d Decision) []string {
	if d.Revision != nil && d.Revision.Addon.UpgradeOrder == v1alpha1.UpgradeBefore && !GoesFirst(d.Revision.Addon) {
		return []string{"a cloud controller must not be newer than its API servers, so it moves after them; take upgradeOrder out of the Addon"}
	}
	a := in.Recorded.Addon(d.Name)
	if a == nil || a.Pinned || d.Action != Deliver || d.Controls.SyncPolicy == v1alpha1.SyncOnce {
		return nil
	}
	rev, to := runningRevision(in, *a, d), cmp.Or(in.View.Upgrade.To, in.View.Facts.KubernetesMinor)
	if rev == nil || !GoesFirst(rev.Addon) || CompareMinors(a.Kubernetes, to) >= 0 {
		return nil
	}
	switch lead := LeadOf(rev, a, a.Kubernetes, to); {
	case lead.MoveTo != "":
		return []string{fmt.Sprintf("it is to run %s before the control plane goes to Kubernetes %s", lead.MoveTo, to)}
	case !lead.Fits && !pastItsTable(rev, addMinors(a.Kubernetes, 1)):
		return []string{fmt.Sprintf("it can reach no version that fits both Kubernetes %s and %s, so it moves after the control plane", a.Kubernetes, addMinors(a.Kubernetes, 1))}
	}
	return nil
}

func pastItsTable(rev *revision.Revision, minor string) bool {
	fitting, _ := versionsFor(rev.Addon.Versions, minor)
	return len(fitting) == 0
}
