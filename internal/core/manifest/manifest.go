// Package manifest reads YAML and JSON text as Kubernetes does, within fixed limits.
package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Limits on one text. They are far above real use, and keep time and memory bounded.
const (
	// MaxSize is the most bytes in a text.
	MaxSize = 256 << 20
	// MaxDocuments is the most documents in a text.
	MaxDocuments = 500_000
	// MaxDocumentSize is the most bytes in a document. The items of a List count separately.
	MaxDocumentSize = 32 << 20
	// MaxEntries is the most keys and list items in a document. The items of a List count separately.
	MaxEntries = 1_000_000
	// MaxDepth is the deepest nesting of mappings and lists.
	MaxDepth = 200
	// MaxAliasSize is the most bytes that aliases and merge keys may add to a text.
	MaxAliasSize = 32 << 20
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
func Parse(text []byte) ([]Object, error) {
	return parse(text, &Encoder{})
}

// ParseLenient is Parse, except that the last of duplicate keys wins, as it does for Helm and kubectl.
func ParseLenient(text []byte) ([]Object, error) {
	return parse(text, &Encoder{OnDuplicate: func(*Error) {}})
}

func parse(text []byte, encoder *Encoder) ([]Object, error) {
	documents, err := Split(text)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, document := range documents {
		items, err := document.Items(encoder)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			object, err := encoder.Object(item)
			if err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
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
	for _, document := range documents {
		node, err := document.root()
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
	data, err := (&Encoder{}).JSON(root)
	if err != nil {
		return nil, err
	}
	if err := utiljson.Unmarshal(data, &values); err != nil {
		return nil, errorAt(root.Line, "the values have no JSON form; quote very large numbers")
	}
	return values, nil
}
