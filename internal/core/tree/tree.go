// Package tree walks decoded JSON and parsed templates.
package tree

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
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

// Lookup follows a path such as network.subnets[0].id through decoded JSON.
func Lookup(value any, path string) (_ any, found bool) {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
			value = items[i]
		} else if value, found = fields[step]; !found {
			return nil, false
		}
	}
	return value, true
}

// JSON is json.Marshal, except that it leaves <, > and & as they are.
func JSON(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// Function names the function that a template's command calls, or is "".
func Function(command *parse.CommandNode) string {
	if function, ok := command.Args[0].(*parse.IdentifierNode); ok {
		return function.Ident
	}
	return ""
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
