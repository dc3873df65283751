package render

import (
	"strings"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// withoutSecrets renders a second time, to show which objects the secret values change. It leaves those values out or,
// if that fails, gives made-up ones. If both fail there are no objects, and so all of the real ones count as secret.
func (v Values) withoutSecrets(render func(values map[string]any) ([]manifest.Object, error)) []manifest.Object {
	for _, values := range []map[string]any{v.Public, v.decoy} {
		if objects, err := render(values); err == nil {
			return objects
		}
	}
	return nil
}

// disguised changes every character of a string, and any number or boolean, and keeps the value's type.
func disguised(leaf any) any {
	switch typed := leaf.(type) {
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
	return leaf
}
