// Package manifest reads YAML and JSON text as Kubernetes does, within fixed limits.
package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Object is one Kubernetes object.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	// JSON is the whole object, compact and with sorted keys.
	JSON []byte
	// Line is where the object starts in the text, from 1.
	Line int
}

// Error is a mistake in a text. Functions return it as *Error.
type Error struct {
	// Line counts from 1. It is 0 for a mistake of the whole text.
	Line int
	// Message quotes nothing of the text but key names, because the text may be a Secret's.
	Message string
	// Limit says that the text passes one of the limits, and may be well-formed.
	Limit bool
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

func errorAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

func limitAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...), Limit: true}
}

// Parse returns the Kubernetes objects of a text in their order, with lists flattened.
// The last of duplicate keys wins, as it does for Helm and kubectl.
func Parse(text []byte) ([]Object, error) {
	return (&Encoder{OnDuplicate: func(*Error) {}}).objects(text)
}

func (e *Encoder) objects(text []byte) ([]Object, error) {
	var objects []Object
	err := e.Each(text, func(item *yaml.Node) error {
		object, err := e.Object(item)
		objects = append(objects, object)
		return err
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// ParseValues reads one mapping, such as Helm values. Nulls are kept. Whole numbers are int64, others float64.
func ParseValues(text []byte) (map[string]any, error) {
	text, err := Normalize(text)
	if err != nil {
		return nil, err
	}
	documents, err := split(text)
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	var encoder Encoder
	for _, document := range documents {
		node, err := document.root(&encoder)
		switch {
		case err != nil:
			return nil, err
		case isNull(node):
			continue
		case root != nil || document.listed:
			return nil, errorAt(node.Line, "values are one document, and this is another; merge them")
		case node.Kind != yaml.MappingNode:
			return nil, errorAt(node.Line, "values are a mapping of keys to values, not %s", Describe(node))
		}
		root = node
	}
	values := map[string]any{}
	if root == nil {
		return values, nil
	}
	data, err := encoder.JSON(root)
	if err != nil {
		return nil, err
	}
	if err := utiljson.Unmarshal(data, &values); err != nil {
		return nil, errorAt(root.Line, "the values have no JSON form; quote very large numbers")
	}
	return values, nil
}
