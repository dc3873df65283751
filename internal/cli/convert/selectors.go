package convert

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// requirementsOf lists the conditions of a valid selector.
func requirementsOf(selector *metav1.LabelSelector) labels.Requirements {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil
	}
	requirements, _ := parsed.Requirements()
	return requirements
}

// samples returns label sets that stand for every case of one key: absent, each value that is named, and any other.
func samples(key string, requirements labels.Requirements) []labels.Set {
	sets := []labels.Set{{}, {key: "(any other)"}}
	for _, requirement := range requirements {
		for _, value := range requirement.ValuesUnsorted() {
			if requirement.Key() == key {
				sets = append(sets, labels.Set{key: value})
			}
		}
	}
	return sets
}

func allows(requirements labels.Requirements, key string, sample labels.Set) bool {
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() == key && !r.Matches(sample) })
}

// mayOverlap reports whether some cluster could match both selections.
func mayOverlap(a, b v1alpha1.ClusterSelection) bool {
	if a.Classes != nil && b.Classes != nil && !slices.ContainsFunc(a.Classes, func(c v1alpha1.ClassReference) bool { return slices.Contains(b.Classes, c) }) {
		return false
	}
	both := slices.Concat(requirementsOf(a.Selector), requirementsOf(b.Selector))
	return !slices.ContainsFunc(both, func(r labels.Requirement) bool {
		return !slices.ContainsFunc(samples(r.Key(), both), func(sample labels.Set) bool { return allows(both, r.Key(), sample) })
	})
}

// covers reports whether every cluster that matches narrow also matches wide.
func covers(wide, narrow v1alpha1.ClusterSelection) bool {
	if wide.Classes != nil && (narrow.Classes == nil || slices.ContainsFunc(narrow.Classes, func(c v1alpha1.ClassReference) bool { return !slices.Contains(wide.Classes, c) })) {
		return false
	}
	wanted, given := requirementsOf(wide.Selector), requirementsOf(narrow.Selector)
	return !slices.ContainsFunc(wanted, func(r labels.Requirement) bool {
		return slices.ContainsFunc(samples(r.Key(), slices.Concat(wanted, given)), func(sample labels.Set) bool {
			return allows(given, r.Key(), sample) && !r.Matches(sample)
		})
	})
}
