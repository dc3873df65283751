package convert

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fitout-dev/fitout/internal/core/words"
)

// Options override guesses and supply what the input lacks. Their keys are the converted object's NAME or NAMESPACE/NAME.
type Options struct {
	// Bootstrap overrides the guess of an add-on's bootstrap.
	Bootstrap map[string]bool
	// Roles overrides the guess of an add-on's role. An empty one is no role.
	Roles map[string]string
	// ChartVersions gives a chart its exact version. The chart's name is a key too.
	ChartVersions map[string]string
	// ChartRepos gives a chart its repository. The chart's name is a key too.
	ChartRepos map[string]string
	// Namespaces are where a ClusterProfile gets a set, in place of those of the input's Clusters.
	Namespaces []string
}

// check refuses an invalid option, and one that names nothing in the input.
func (o Options) check(drafts []*draft) error {
	var objects, charts []string
	for _, d := range drafts {
		objects = append(objects, d.optionKeys()...)
		if d.key.Kind != kindResourceSet {
			charts = append(charts, d.optionKeys()...)
		}
		for _, chart := range d.charts {
			charts = append(charts, chart.name)
		}
	}
	errs := []error{
		checkNames("--bootstrap", o.Bootstrap, objects), checkNames("--role", o.Roles, objects),
		checkNames("--chart-version", o.ChartVersions, charts), checkNames("--chart-repo", o.ChartRepos, charts),
	}
	for _, name := range slices.Sorted(maps.Keys(o.Roles)) {
		if role := o.Roles[name]; role != "" && len(validation.IsDNS1123Label(role)) > 0 {
			errs = append(errs, fmt.Errorf("--role %s=%s: a role has only lower-case letters, digits and dashes", name, role))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.ChartVersions)) {
		if version := o.ChartVersions[name]; !isExact(version) {
			errs = append(errs, fmt.Errorf("--chart-version %s=%s: the version is not exact; give all three numbers, as in 1.2.3", name, version))
		}
	}
	for _, namespace := range o.Namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			errs = append(errs, fmt.Errorf("--namespace %s: a namespace has only lower-case letters, digits and dashes", namespace))
		} else if !slices.ContainsFunc(drafts, func(d *draft) bool { return d.key.Kind == kindClusterProfile }) {
			errs = append(errs, fmt.Errorf("--namespace %s: it is only for a ClusterProfile, and the input has none; other objects keep their namespace", namespace))
		}
	}
	return errors.Join(errs...)
}

func checkNames[T any](flag string, settings map[string]T, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s %s: nothing that it applies to has that name; use a metadata.name from the input%s", flag, name, words.Hint(name, known))
		}
	}
	return nil
}

// optionKeys are the names by which an option can refer to the object, the most specific first.
func (d *draft) optionKeys() []string {
	return []string{d.key.Namespace + "/" + d.key.Name, d.key.Name}
}

// option finds what the options say about the object, or about one of the other names.
func option[T any](d *draft, settings map[string]T, others ...string) (value T, ok bool) {
	for _, name := range append(d.optionKeys(), others...) {
		if value, ok = settings[name]; ok {
			break
		}
	}
	return value, ok
}
