package render

import (
	"strings"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// withoutSecrets renders with no secret values or, if the template needs some, with decoys.
// If it takes neither there are no objects, and so all of the real ones count as secret.
func (v Values) withoutSecrets(render func(values map[string]any) ([]manifest.Object, error)) []manifest.Object {
	for _, values := range []map[string]any{v.Public, v.decoy} {
		if objects, err := render(values); err == nil {
			return objects
		}
	}
	return nil
}

// disguised changes every character, number and boolean in a value, and keeps its shape.
func disguised(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		changed := make(map[string]any, len(typed))
		for key, child := range typed {
			changed[key] = disguised(child)
		}
		return changed
	case []any:
		changed := make([]any, len(typed))
		for i, child := range typed {
			changed[i] = disguised(child)
		}
		return changed
	case string:
		return strings.Map(func(r rune) rune {
			if r == 'a' {
				return 'b'
			}
			return 'a'
		}, typed)
	case int64:
		return typed ^ 1
	case float64:
		return typed/2 + 1
	case bool:
		return !typed
	}
	return value
}
