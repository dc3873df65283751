package render

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/Masterminds/semver/v3"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/memo"
)

var versionPlaceholder = regexp.MustCompile(`\{\{\s*\.Version\s*\}\}`)

// WithVersion puts the version where the text says {{ .Version }}.
func WithVersion(text, version string) string {
	return versionPlaceholder.ReplaceAllLiteralString(text, version)
}

func needsVersion(url, version string) error {
	if version == "" && versionPlaceholder.MatchString(url) {
		return errors.New("the URL has {{ .Version }} and the add-on has no version; list the Addon's versions or set the entry's version")
	}
	return nil
}

var threeNumbers = regexp.MustCompile(`^v?\d+\.\d+\.\d+`)

// IsExact reports whether Helm takes a version as one chart's and not as a range. Its numbers may have leading zeros.
func IsExact(version string) bool {
	_, err := semver.NewVersion(version)
	return err == nil && threeNumbers.MatchString(version)
}

// StepsAt lists the steps that an add-on has at a version.
func StepsAt(addon v1alpha1.AddonSpec, version string) ([]v1alpha1.Step, error) {
	var steps []v1alpha1.Step
	for _, step := range addon.Steps {
		applies, err := InRange(version, step.Versions)
		if err != nil {
			return nil, fmt.Errorf("step %s: versions: %w", step.Name, err)
		}
		if applies {
			steps = append(steps, step)
		}
	}
	return steps, nil
}

// inRange is worked out once: each pass over a cluster asks dozens of times.
var inRange = memo.New[bool](2048)

// InRange reports whether a version is in a range. An empty range holds every version.
func InRange(version, within string) (bool, error) {
	if within == "" {
		return true, nil
	}
	return inRange.Get(version+"\x00"+within, func() (bool, error) { return checkRange(version, within) })
}

func checkRange(version, within string) (bool, error) {
	constraint, err := semver.NewConstraint(within)
	if err != nil {
		return false, fmt.Errorf("%q is not a range; write one like \">=1.30 <1.35\"", within)
	}
	parsed, err := semver.NewVersion(version)
	if err != nil {
		return false, fmt.Errorf("the range %q needs a numbered version, and the add-on has %q; list its versions or pin one", within, version)
	}
	// Ranges skip pre-releases, and v2.0.0-rc.1 has the steps of v2.0.0.
	return constraint.Check(semver.New(parsed.Major(), parsed.Minor(), parsed.Patch(), "", "")), nil
}
