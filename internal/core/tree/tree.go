// Package tree walks decoded JSON and parsed templates.
package tree

import (
	"reflect"
	"text/template/parse"
)

// Map returns a copy of decoded JSON in which each value that is no map or list is replaced by what change returns for it.
func Map(value any, change func(leaf any) any) any {
	switch typed := value.(type) {
	case map[string]any:
		changed := make(map[string]any, len(typed))
		for key, child := range typed {
			changed[key] = Map(child, change)
		}
		return changed
	case []any:
		changed := make([]any, len(typed))
		for i, child := range typed {
			changed[i] = Map(child, change)
		}
		return changed
	}
	return change(value)
}

// Inspect visits a template's node and, if visit returns true, what is under it, in the order of the text.
func Inspect(node parse.Node, visit func(parse.Node) bool) {
	// A missing else, or a template call with no argument, is a nil pointer.
	if reflect.ValueOf(node).IsNil() || !visit(node) {
		return
	}
	var children []parse.Node
	switch node := node.(type) {
	case *parse.ListNode:
		children = node.Nodes
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			children = append(children, command)
		}
	case *parse.CommandNode:
		children = node.Args
	case *parse.ActionNode:
		children = []parse.Node{node.Pipe}
	case *parse.ChainNode:
		children = []parse.Node{node.Node}
	case *parse.TemplateNode:
		children = []parse.Node{node.Pipe}
	case *parse.IfNode:
		children = []parse.Node{node.Pipe, node.List, node.ElseList}
	case *parse.WithNode:
		children = []parse.Node{node.Pipe, node.List, node.ElseList}
	case *parse.RangeNode:
		children = []parse.Node{node.Pipe, node.List, node.ElseList}
	}
	for _, child := range children {
		Inspect(child, visit)
	}
}
