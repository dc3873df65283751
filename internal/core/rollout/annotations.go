package rollout

import (
	"slices"
	"strings"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// HoldAll is the value of HoldAnnotation that stands for every add-on.
const HoldAll = "true"

// Held reports whether a set's annotations pause an add-on's rollout, under any of its names.
func Held(annotations map[string]string, names ...string) bool {
	value, held := annotations[v1alpha1.HoldAnnotation]
	return held && (value == "" || value == HoldAll || slices.ContainsFunc(items(value), func(item string) bool { return slices.Contains(names, item) }))
}

// ResumedAt is the time up to which a set's annotations forgive an add-on's failures. What is not a time forgives nothing.
func ResumedAt(annotations map[string]string, addon string) time.Time {
	var latest time.Time
	for _, item := range items(annotations[v1alpha1.ResumeAnnotation]) {
		if at, err := time.Parse(time.RFC3339, strings.TrimPrefix(item, addon+"=")); err == nil && at.After(latest) {
			latest = at
		}
	}
	return latest
}

// WithResume returns a value of ResumeAnnotation with an add-on's time replaced.
func WithResume(value, addon string, at time.Time) string {
	others := slices.DeleteFunc(items(value), func(item string) bool { return strings.HasPrefix(item, addon+"=") })
	return strings.Join(append(others, addon+"="+at.UTC().Format(time.RFC3339)), ",")
}

func items(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}
