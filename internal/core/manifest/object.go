package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type typeMeta struct{ apiVersion, kind string }

// Each visits the items of all the documents of a text, and stops at the first error.
func (e *Encoder) Each(text []byte, visit func(item *yaml.Node) error) error {
	documents, err := Split(text)
	if err != nil {
		return err
	}
	for _, document := range documents {
		items, err := document.Items(e)
		for i := 0; err == nil && i < len(items); i++ {
			err = visit(items[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Items parses a document and returns the nodes that should be objects: itself, or the items of its lists.
// What its aliases add counts against the encoder's MaxAliasSize.
func (d Document) Items(encoder *Encoder) ([]*yaml.Node, error) {
	root, err := d.root(encoder)
	if err != nil {
		return nil, err
	}
	return encoder.flatten(nil, root, d.itemType)
}

func (e *Encoder) flatten(items []*yaml.Node, node *yaml.Node, inherited typeMeta) (_ []*yaml.Node, err error) {
	node = resolve(node)
	if itemType, ok := listType(node); ok {
		// Two Lists that are joined without --- have "items" twice, and the first would be lost.
		if _, err := e.keys(node); err != nil {
			return nil, err
		}
		if node, _ = Find(node, "items"); node == nil {
			return items, nil
		} else if node.Kind != yaml.SequenceNode && !isNull(node) {
			return nil, errorAt(node.Line, "items is %s; make it a list of objects", Describe(node))
		}
		inherited = itemType
	}
	if node.Kind != yaml.SequenceNode && !isNull(node) {
		return append(items, withType(node, inherited)), nil
	}
	for _, child := range node.Content {
		if items, err = e.flatten(items, child, inherited); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// listType reports whether node is a List or a FooList, and the type of items that give none.
func listType(node *yaml.Node) (typeMeta, bool) {
	kind := String(node, "kind")
	if kind == "List" {
		return typeMeta{}, true
	}
	itemKind, ok := strings.CutSuffix(kind, "List")
	if !ok {
		return typeMeta{}, false
	}
	// An object of a kind such as AccessList has no items at its top.
	items, _ := Find(node, "items")
	return typeMeta{String(node, "apiVersion"), itemKind}, items != nil
}

// withType fills in the type that an API server leaves out of the items of a FooList.
func withType(node *yaml.Node, inherited typeMeta) *yaml.Node {
	if inherited.kind == "" || node.Kind != yaml.MappingNode {
		return node
	}
	typed := *node
	for _, pair := range [][2]string{{"apiVersion", inherited.apiVersion}, {"kind", inherited.kind}} {
		if value, _ := Find(node, pair[0]); value == nil {
			typed.Content = append(slices.Clip(typed.Content), textNode(pair[0], node.Line), textNode(pair[1], node.Line))
		}
	}
	return &typed
}

// Object encodes one of a document's items, which must have a type and a name.
func (e *Encoder) Object(node *yaml.Node) (Object, error) {
	if node.Kind != yaml.MappingNode {
		return Object{}, errorAt(node.Line, "the document is %s, not a Kubernetes object; give it apiVersion, kind and metadata.name, or remove it", Describe(node))
	}
	data, err := e.JSON(node)
	if err != nil {
		return Object{}, err
	}
	object := Object{JSON: data, Line: node.Line}
	for _, part := range []struct {
		path     string
		into     *string
		optional bool
	}{
		{path: "apiVersion", into: &object.APIVersion},
		{path: "kind", into: &object.Kind},
		{path: "metadata.name", into: &object.Name},
		{path: "metadata.namespace", into: &object.Namespace, optional: true},
	} {
		value, line := Find(node, strings.Split(part.path, ".")...)
		switch {
		case value == nil || isNull(value) || isString(value) && value.Value == "":
			if !part.optional {
				return Object{}, errorAt(node.Line, "the document has no %s; add it, or remove the document", part.path)
			}
		case !isString(value):
			return Object{}, errorAt(line, "%s is %s; write it as text, in quotes", part.path, Describe(value))
		default:
			*part.into = value.Value
		}
	}
	return object, nil
}
