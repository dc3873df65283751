package migrate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/internal/core/tree"
)

const masked = "(secret)"

// Difference is one field. Its values are JSON, or the differing lines of a text; a side that lacks the field is empty.
type Difference struct {
	Path   string `json:"path"`
	Live   string `json:"live"`
	Source string `json:"source"`
}

// Compare lists the fields in which two stored forms of an object differ. With mask it shows no value.
func Compare(live, source *unstructured.Unstructured, mask bool) []Difference {
	found := compare("", content(live), content(source))
	for i := range found {
		for _, value := range []*string{&found[i].Live, &found[i].Source} {
			if mask && *value != "" {
				*value = masked
			}
		}
	}
	return found
}

// content leaves out what the API server writes, and the label that Helm sets whatever the manifest says.
func content(object *unstructured.Unstructured) map[string]any {
	fields := maps.Clone(object.Object)
	delete(fields, "status")
	metadata := map[string]any{}
	for name, values := range map[string]map[string]string{"labels": object.GetLabels(), "annotations": object.GetAnnotations()} {
		kept := map[string]any{}
		for key, value := range values {
			if key != "app.kubernetes.io/managed-by" && key != "deprecated.daemonset.template.generation" {
				kept[key] = value
			}
		}
		metadata[name] = kept
	}
	fields["metadata"] = metadata
	return fields
}

func compare(path string, live, source any) []Difference {
	if reflect.DeepEqual(live, source) {
		return nil
	}
	liveMap, isMap := live.(map[string]any)
	if sourceMap, ok := source.(map[string]any); ok && isMap {
		return compareMaps(liveMap, sourceMap, func(key string) string { return child(path, key) })
	}
	liveList, isList := live.([]any)
	if sourceList, ok := source.([]any); ok && isList {
		return compareLists(path, liveList, sourceList)
	}
	difference := Difference{Path: path, Live: encode(live), Source: encode(source)}
	liveText, isText := live.(string)
	if sourceText, ok := source.(string); ok && isText && strings.Contains(liveText+sourceText, "\n") {
		difference.Live, difference.Source = differingLines(liveText, sourceText)
	}
	return []Difference{difference}
}

func compareMaps(live, source map[string]any, pathOf func(key string) string) (found []Difference) {
	for _, key := range sets.List(sets.KeySet(live).Union(sets.KeySet(source))) {
		found = append(found, compare(pathOf(key), live[key], source[key])...)
	}
	return found
}

// compareLists pairs the items by name, or else by position.
func compareLists(path string, live, source []any) (found []Difference) {
	liveByName, liveNames := byName(live)
	sourceByName, sourceNames := byName(source)
	if liveByName == nil || sourceByName == nil {
		if len(live) != len(source) {
			return []Difference{{Path: path, Live: encode(live), Source: encode(source)}}
		}
		for i := range live {
			found = append(found, compare(fmt.Sprintf("%s[%d]", path, i), live[i], source[i])...)
		}
		return found
	}
	found = compareMaps(liveByName, sourceByName, func(name string) string { return path + "[" + name + "]" })
	// The order counts too: changing it in a pod template restarts the pods.
	liveNames = slices.DeleteFunc(liveNames, func(name string) bool { return sourceByName[name] == nil })
	sourceNames = slices.DeleteFunc(sourceNames, func(name string) bool { return liveByName[name] == nil })
	if !slices.Equal(liveNames, sourceNames) {
		found = append(found, Difference{Path: path + " (order)", Live: encode(liveNames), Source: encode(sourceNames)})
	}
	return found
}

// byName is nil unless each item has a name of its own.
func byName(items []any) (map[string]any, []string) {
	named, names := map[string]any{}, []string{}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		name, _ := fields["name"].(string)
		if name == "" || named[name] != nil {
			return nil, nil
		}
		named[name], names = item, append(names, name)
	}
	return named, names
}

func child(path, key string) string {
	if strings.ContainsAny(key, "./") {
		return path + "[" + key + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

func encode(value any) string {
	if value == nil {
		return ""
	}
	text, _ := tree.JSON(value) // it was decoded from JSON
	return text
}

// differingLines drops the lines that two texts begin and end with.
func differingLines(live, source string) (string, string) {
	a, b := slices.Collect(strings.Lines(live)), slices.Collect(strings.Lines(source))
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return strings.Join(a, ""), strings.Join(b, "")
}
