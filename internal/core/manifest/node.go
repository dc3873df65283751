package manifest

import (
	"strconv"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag   = "!!null"
	boolTag   = "!!bool"
	intTag    = "!!int"
	floatTag  = "!!float"
	stringTag = "!!str"
	binaryTag = "!!binary"
	mergeTag  = "!!merge"
)

func textNode(value string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Style: yaml.DoubleQuotedStyle, Value: value, Line: line}
}

// Find follows keys and list indexes from node, through aliases and merge keys.
// It returns the value, or nil, and the line of the last key or item that it found.
func Find(node *yaml.Node, path ...string) (value *yaml.Node, line int) {
	line = node.Line
	node = resolve(node)
	for _, name := range path {
		key, child := findChild(node, name)
		if child == nil {
			return nil, line
		}
		node, line = resolve(child), key.Line
	}
	return node, line
}

// String returns the string at a path, or "" if there is anything else.
func String(node *yaml.Node, path ...string) string {
	if value, _ := Find(node, path...); value != nil && isString(value) {
		return value.Value
	}
	return ""
}

func findChild(node *yaml.Node, name string) (key, value *yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		if index, err := strconv.Atoi(name); err == nil && index >= 0 && index < len(node.Content) {
			return node.Content[index], node.Content[index]
		}
		return nil, nil
	}
	var merged []*yaml.Node
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		if key := node.Content[i]; isMerge(key) {
			merged = append(merged, mergeSources(node.Content[i+1])...)
		} else if resolve(key).Value == name {
			return key, node.Content[i+1]
		}
	}
	for _, source := range merged {
		if key, value := findChild(resolve(source), name); value != nil {
			return key, value
		}
	}
	return nil, nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isMerge(key *yaml.Node) bool {
	return key.Tag == mergeTag && key.Value == "<<"
}

// mergeSources returns what a merge key's value names, the strongest first.
func mergeSources(value *yaml.Node) []*yaml.Node {
	if resolve(value).Kind == yaml.SequenceNode {
		return resolve(value).Content
	}
	return []*yaml.Node{value}
}

// tagOf is a scalar's type in YAML 1.1 as Kubernetes reads it: yes is a boolean, and a timestamp is a string.
func tagOf(node *yaml.Node) string {
	if _, ok := boolean(node.Value); ok && node.Style == 0 {
		return boolTag
	}
	switch tag := node.ShortTag(); tag {
	case nullTag, boolTag, intTag, floatTag, binaryTag:
		return tag
	}
	return stringTag
}

func boolean(text string) (value, ok bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && tagOf(node) == nullTag
}

func isString(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && tagOf(node) == stringTag
}

// Describe names the type of a node for a message, such as "a number".
func Describe(node *yaml.Node) string {
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	switch tagOf(node) {
	case nullTag:
		return "empty"
	case boolTag:
		return "a boolean"
	case intTag, floatTag:
		return "a number"
	}
	return "text"
}
