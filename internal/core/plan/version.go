package plan

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
)

type versionChoice struct {
	version, warning string
	// toward is where it is bound, if version is a step on the way.
	toward string
	// minor is the one to render for. Past a built-in's table it is the table's last, so that a running target stays as it is.
	minor string
}

// chooseVersion lets a pin win, else keeps what runs while it fits, else takes the first that fits.
func chooseVersion(rev *revision.Revision, pin, running, minor string) (versionChoice, *Problem) {
	table := rev.Addon.Versions
	if len(table) == 0 {
		return versionChoice{version: pin, minor: minor}, nil
	}
	fitting, problem := versionsFor(table, minor)
	if problem != nil {
		return versionChoice{}, problem
	}
	before, _ := versionsFor(table, addMinors(minor, -1))
	choice := versionChoice{minor: minor}
	switch {
	case pin != "":
		listed, _ := versionsFor(table, "")
		choice.version = pin
		if !slices.Contains(listed, pin) {
			choice.warning = fmt.Sprintf("the pinned version %s is not in the add-on's table%s", pin, words.Hint(pin, listed))
		} else if !slices.Contains(fitting, pin) {
			choice.warning = fmt.Sprintf("the pinned version %s is not listed for Kubernetes %s", pin, minor)
		}
	case slices.Contains(fitting, running):
		choice.version = running
	case len(fitting) > 0:
		choice.version = fitting[0]
	case rev.Builtin != "" && len(before) > 0:
		// Kubernetes is released before its add-ons are, and a new cluster needs a network.
		choice.version, choice.minor = slices.MaxFunc(before, compareVersions), addMinors(minor, -1)
		choice.warning = fmt.Sprintf("no version is listed for Kubernetes %s, so it gets %s, the newest for %s; upgrade fitout, or pin a version", minor, choice.version, choice.minor)
	default:
		return choice, Problemf(v1alpha1.ReasonNoCompatibleVersion, "%s has no version for Kubernetes %s", rev.Entry.Name, minor).
			Then("pin one with version on the entry or in an override")
	}
	return choice, nil
}

// versionsFor lists the versions that fit a minor, in order of preference. With no minor, all do.
func versionsFor(table []v1alpha1.Version, minor string) ([]string, *Problem) {
	var fitting []string
	for i, row := range table {
		fits := true
		if minor != "" {
			var err error
			if fits, err = render.InRange(minor, row.Kubernetes); err != nil {
				return nil, Problemf(v1alpha1.ReasonInvalidEntry, "the Addon's versions[%d].kubernetes: %v", i, err)
			}
		}
		if fits {
			fitting = append(fitting, row.Version)
		}
	}
	return fitting, nil
}

func dependsOnMinor(table []v1alpha1.Version) bool {
	return slices.ContainsFunc(table, func(row v1alpha1.Version) bool { return row.Kubernetes != "" })
}

func compareVersions(a, b string) int {
	first, errA := semver.NewVersion(a)
	second, errB := semver.NewVersion(b)
	if errA != nil || errB != nil {
		return 0
	}
	return first.Compare(second)
}

func addMinors(minor string, n int64) string {
	parsed, err := semver.NewVersion(minor)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d.%d", parsed.Major(), int64(parsed.Minor())+n)
}
