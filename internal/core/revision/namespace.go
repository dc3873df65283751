package revision

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// NamespaceMistakes reports each of an Addon's namespaceLabels and namespaceAnnotations that cannot be set on any cluster.
func NamespaceMistakes(addon v1alpha1.AddonSpec, report func(field string, err error)) {
	checkKey := func(field, key, spelling string) {
		if problems := validation.IsQualifiedName(spelling); len(problems) > 0 {
			report(field, fmt.Errorf("the key %q is not valid: %s", key, problems[0]))
		} else if key == corev1.LabelMetadataName || strings.HasPrefix(key, v1alpha1.Prefix) {
			report(field, fmt.Errorf("the key %q is reserved; take it out", key))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(addon.NamespaceLabels)) {
		checkKey("spec.namespaceLabels", key, key)
		if value := addon.NamespaceLabels[key]; len(validation.IsValidLabelValue(value)) > 0 {
			report("spec.namespaceLabels", fmt.Errorf(
				"the value %.70q of %s is not valid; use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", value, key))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(addon.NamespaceAnnotations)) {
		checkKey("spec.namespaceAnnotations", key, strings.ToLower(key))
	}
	if err := apivalidation.ValidateAnnotationsSize(addon.NamespaceAnnotations); err != nil {
		report("spec.namespaceAnnotations", err)
	}
}

// NamespaceMetadata is the labels and annotations of the add-on's namespaces as JSON, or empty if it sets none.
func (r *Revision) NamespaceMetadata() string {
	if len(r.Addon.NamespaceLabels)+len(r.Addon.NamespaceAnnotations) == 0 {
		return ""
	}
	text, _ := json.Marshal(struct { // strings always encode
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	}{r.Addon.NamespaceLabels, r.Addon.NamespaceAnnotations})
	return string(text)
}
