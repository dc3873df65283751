package input

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	structured "sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/fitout-dev/fitout/internal/core/words"
)

// fieldNames lists a struct's fields by their JSON names.
func fieldNames(shape reflect.Type) []string {
	return sortedKeys(structured.TypeReflectEntryOf(shape).Fields())
}

// fieldType returns the type of a struct's field by its JSON name, or nil.
func fieldType(shape reflect.Type, name string) reflect.Type {
	if field := structured.TypeReflectEntryOf(shape).Fields()[name]; field != nil {
		return field.GetFrom(reflect.Zero(shape)).Type()
	}
	return nil
}

func sortedKeys[V any](mapping map[string]V) []string {
	return slices.Sorted(maps.Keys(mapping))
}

// checkValue compares a value with the Go type that it must decode into. Unlike a decoder,
// it finds every mistake and knows each one's path.
func (c *checker) checkValue(value any, shape reflect.Type, path fieldPath) {
	for shape.Kind() == reflect.Pointer {
		shape = shape.Elem()
	}
	if value == nil || c.full() {
		return
	}
	switch shape {
	case reflect.TypeFor[metav1.FieldsV1]():
		return
	case reflect.TypeFor[runtime.RawExtension](), reflect.TypeFor[apiextensionsv1.JSON]():
		if !path.within("status") {
			c.checkFreeForm(value, path, path.last())
		}
		return
	case reflect.TypeFor[[]byte]():
		c.checkBase64(value, path)
		return
	}
	if text, ok := value.(string); ok && (shape.Kind() != reflect.String || strings.Contains(text, "${") && !freeText(path)) && c.checkPlaceholder(text, path) {
		return
	}
	if shape.Kind() == reflect.Struct && reflect.PointerTo(shape).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		c.checkCustom(value, shape, path)
	} else if wanted := c.checkKind(value, shape, path); wanted != "" {
		c.mismatch(value, wanted, path)
	}
}

// checkKind returns what the value should be, or "" if it is that.
func (c *checker) checkKind(value any, shape reflect.Type, path fieldPath) string {
	switch shape.Kind() {
	case reflect.Struct, reflect.Map:
		mapping, ok := value.(map[string]any)
		if !ok {
			return "a mapping"
		}
		c.checkMapping(mapping, shape, path)
	case reflect.Slice:
		list, ok := value.([]any)
		if !ok {
			return "a list"
		}
		for i, item := range list {
			c.checkValue(item, shape.Elem(), append(path, strconv.Itoa(i)))
		}
	case reflect.String:
		if _, ok := value.(string); !ok {
			return "text"
		}
	case reflect.Bool:
		if _, ok := value.(bool); !ok {
			return "true or false, without quotes"
		}
	case reflect.Int, reflect.Int32, reflect.Int64:
		if number, ok := value.(int64); !ok || shape.OverflowInt(number) {
			return fmt.Sprintf("a whole number of at most %d bits, without quotes", shape.Bits())
		}
	}
	return ""
}

func (c *checker) checkMapping(mapping map[string]any, shape reflect.Type, path fieldPath) {
	before := len(c.findings)
	for _, key := range sortedKeys(mapping) {
		at := append(path, key)
		if shape.Kind() == reflect.Map {
			if freeText(at) || !c.checkPlaceholder(key, at) {
				c.checkValue(mapping[key], shape.Elem(), at)
			}
			continue
		}
		fieldShape := fieldType(shape, key)
		switch name, _ := mapping["name"].(string); {
		case fieldShape == nil:
			c.unknownField(mapping, shape, at)
		case key == "value" && path.within("spec", "topology") && fieldShape == reflect.TypeFor[apiextensionsv1.JSON]():
			c.checkFreeForm(mapping[key], at, name)
		default:
			c.checkValue(mapping[key], fieldShape, at)
		}
	}
	if shape == reflect.TypeFor[metav1.LabelSelector]() && len(c.findings) == before {
		c.checkSelector(mapping, path)
	}
}

func (c *checker) unknownField(mapping map[string]any, shape reflect.Type, path fieldPath) {
	// Status is written by controllers, which may be newer than this program.
	if path.within("status") || c.full() || c.class != classFitout && c.warnings >= maxFindings {
		return
	}
	key, names := path.last(), fieldNames(shape)
	meant, _ := words.Nearest(key, names)
	message := "unknown field" + hintOrList(key, names)
	if c.class != classFitout && !dependedOn(meant) && !misplaced(path) {
		if c.class.essential() || meant != "" {
			c.warn(path, "%s", message)
		}
		return
	}
	c.fail(path, "%s", message)
	if _, taken := mapping[meant]; meant != "" && !taken {
		mapping[meant] = mapping[key]
		c.checkValue(mapping[meant], fieldType(shape, meant), path)
	}
	delete(mapping, key)
}

// dependedOn lists the fields of other projects' kinds that a plan depends on. Misspelling one is an error,
// because the plan would silently change.
func dependedOn(name string) bool {
	return slices.Contains([]string{
		"metadata", "name", "namespace", "labels", "annotations", "spec", "paused", "data", "stringData", "binaryData",
		"topology", "class", "classNamespace", "classRef", "version", "variables", "value", "valueFrom",
		"clusterNetwork", "pods", "services", "cidrBlocks", "controlPlaneRef", "infrastructureRef",
		"controlPlane", "infrastructure", "ref", "templateRef", "patches", "definitions", "jsonPatches", "enabledIf", "default",
	}, name)
}

// misplaced recognises a field that fitout depends on at a wrong indentation.
func misplaced(path fieldPath) bool {
	switch path.last() {
	case "topology", "clusterNetwork", "pods", "cidrBlocks":
		return true
	case "labels", "namespace", "spec", "variables", "data", "stringData":
		return len(path) <= 2
	}
	return false
}

func (c *checker) checkBase64(value any, path fieldPath) {
	text, ok := value.(string)
	if !ok {
		c.mismatch(value, "text", path)
	} else if strings.Contains(text, "${") {
		c.fail(path, "holds an unsubstituted ${...}; %s", substituteAdvice)
	} else if _, err := base64.StdEncoding.DecodeString(text); err != nil {
		c.fail(path, "is not base64; encode it, or put the plain text under a Secret's stringData or a ConfigMap's data")
	}
}

// checkCustom checks a type with its own JSON decoder, such as a duration.
func (c *checker) checkCustom(value any, shape reflect.Type, path fieldPath) {
	data, err := json.Marshal(value)
	if err == nil && json.Unmarshal(data, reflect.New(shape).Interface()) == nil {
		return
	}
	switch shape.Name() {
	case "Duration":
		c.fail(path, "is not a duration; write one with its unit, such as 90s, 5m or 24h")
	case "Time":
		c.fail(path, "is not a time; write one such as 2026-01-31T12:00:00Z")
	default:
		c.fail(path, "is %s that does not fit here; write a whole number or text, such as 3 or 25%%", describe(value))
	}
}

// mismatch reports a value of the wrong type. It never shows a value of a ConfigMap or Secret.
func (c *checker) mismatch(value any, wanted string, path fieldPath) {
	found := describe(value)
	text, _ := value.(string)
	switch unquoted := wanted == "text" && (found == "a number" || found == "a boolean"); {
	case text != "" && placeholder.FindString(text) == text && !strings.ContainsAny(text, ":=-"): // a default may be secret
		c.fail(path, "is an unsubstituted %.80s; %s", text, substituteAdvice)
	case placeholder.MatchString(text):
		c.fail(path, "is an unsubstituted ${...}; %s", substituteAdvice)
	case unquoted && c.class != classSource && c.written(path) != "":
		c.fail(path, "%.40s is read as %s, not as text; quote it: %.40q", c.written(path), found, c.written(path))
	case unquoted:
		c.fail(path, "is read as %s, not as text; quote it", found)
	default:
		c.fail(path, "is %s; write %s", found, wanted)
	}
}

func describe(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a mapping"
	case []any:
		return "a list"
	case bool:
		return "a boolean"
	case string:
		return "text"
	}
	return "a number"
}
