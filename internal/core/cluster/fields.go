package cluster

import (
	"cmp"
	"strings"
)

// fields reads a provider's object, whose Go types fitout does not have.
// A field that is missing or of another type reads as zero.
type fields map[string]any

func (f fields) get(path ...string) any {
	var value any = map[string]any(f)
	for _, key := range path {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

func (f fields) at(path ...string) fields {
	value, _ := f.get(path...).(map[string]any)
	return value
}

func (f fields) text(path ...string) string {
	value, _ := f.get(path...).(string)
	return value
}

func (f fields) number(path ...string) int64 {
	switch value := f.get(path...).(type) {
	case int64:
		return value
	case float64:
		return int64(value)
	}
	return 0
}

func (f fields) texts(path ...string) []string {
	return listOf[string, string](f.get(path...), func(s string) string { return s })
}

func (f fields) list(path ...string) []fields {
	return listOf(f.get(path...), func(m map[string]any) fields { return m })
}

func listOf[In, Out any](value any, convert func(In) Out) []Out {
	items, _ := value.([]any)
	out := make([]Out, 0, len(items))
	for _, item := range items {
		if typed, ok := item.(In); ok {
			out = append(out, convert(typed))
		}
	}
	return out
}

// ref reads a reference of either contract version. It never leaves the given namespace.
func (f fields) ref(namespace string) Ref {
	group, _, _ := strings.Cut(f.text("apiVersion"), "/")
	return Ref{cmp.Or(f.text("apiGroup"), group), f.text("kind"), namespace, f.text("name")}
}
