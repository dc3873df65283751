package render

import (
	"maps"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// withoutNeedlessNulls drops each null that only removes a value of the Addon's: the chart has no default for it to remove.
// Helm would print it, and a null in an object is drift as soon as an operator fills the field in.
func (c *chartContent) withoutNeedlessNulls(values, addon map[string]any) map[string]any {
	if c.hasSubcharts || !hasNull(values) {
		return values
	}
	defaults, err := manifest.ParseValues(c.files["values.yaml"])
	if err != nil {
		return values
	}
	return dropNeedless(values, addon, defaults)
}

func hasNull(values map[string]any) bool {
	for _, value := range values {
		if inner, isMap := value.(map[string]any); value == nil || isMap && hasNull(inner) {
			return true
		}
	}
	return false
}

func dropNeedless(values, addon, defaults map[string]any) map[string]any {
	result := maps.Clone(values)
	for key, value := range values {
		if inner, isMap := value.(map[string]any); isMap {
			addonInner, _ := addon[key].(map[string]any)
			defaultsInner, _ := defaults[key].(map[string]any)
			result[key] = dropNeedless(inner, addonInner, defaultsInner)
		} else if _, isDefault := defaults[key]; value == nil && addon[key] != nil && !isDefault {
			delete(result, key)
		}
	}
	return result
}
