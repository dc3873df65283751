package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type typeMeta struct{ apiVersion, kind string }

// Items parses a document and returns the nodes that should be objects: itself, or the items of its lists.
// Aliases among them are charged to the encoder.
func (d Document) Items(encoder *Encoder) ([]*yaml.Node, error) {
	root, err := d.root()
	if err != nil {
		return nil, err
	}
	return encoder.flatten(nil, root, d.itemType, 0)
}

func (e *Encoder) flatten(items []*yaml.Node, node *yaml.Node, inherited typeMeta, depth int) ([]*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, tooDeep(node.Line)
	}
	if node.Kind == yaml.AliasNode {
		if _, err := e.JSON(node); err != nil {
			return nil, err
		}
		node = node.Alias
	}
	if itemType, ok := listType(node); ok {
		return e.flattenList(items, node, itemType, depth)
	}
	if isNull(node) {
		return items, nil
	}
	if node.Kind != yaml.SequenceNode {
		return append(items, withType(node, inherited)), nil
	}
	for _, child := range node.Content {
		var err error
		if items, err = e.flatten(items, child, inherited, depth+1); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (e *Encoder) flattenList(items []*yaml.Node, list *yaml.Node, itemType typeMeta, depth int) ([]*yaml.Node, error) {
	// Two Lists that are joined without --- have "items" twice, and the first would be lost.
	fields, err := e.fields(list, depth)
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(fields, func(f field) bool { return f.name == "items" })
	if index < 0 {
		return items, nil
	}
	value := fields[index].value
	if resolve(value).Kind != yaml.SequenceNode && !isNull(resolve(value)) {
		return nil, errorAt(value.Line, "items is %s; make it a list of objects", Describe(value))
	}
	if fields[index].merged {
		value = &yaml.Node{Kind: yaml.AliasNode, Alias: resolve(value), Line: value.Line}
	}
	return e.flatten(items, value, itemType, depth+1)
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
			typed.Content = append(slices.Clip(typed.Content), Text(pair[0], node.Line), Text(pair[1], node.Line))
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
