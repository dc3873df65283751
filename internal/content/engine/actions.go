package engine

import (
	"slices"
	"strconv"
	"text/template"
	"text/template/parse"

	"github.com/fitout-dev/fitout/internal/core/tree"
)

// printFunction is bound only after parsing, so a template cannot call it.
const printFunction = "_print"

// action is what the template's own text says about the value that one {{ }} prints.
type action struct {
	source string
	// literals are the strings written in the pipeline that it may return.
	literals []string
	// encoding is set when the pipeline is sure to return YAML source.
	encoding encoding
	// mayEncode says that an encoder's result can reach the pipeline's end.
	mayEncode bool
}

// hookActions turns every {{ x }} that prints into {{ x | _print N }}, where N is its index in the result.
func hookActions(parsed *template.Template) []action {
	var actions []action
	encoders := encodings{}.functions()
	for _, defined := range parsed.Templates() {
		if defined.Tree == nil {
			continue
		}
		variables := encodedVariables(defined.Root, encoders)
		tree.Inspect(defined.Root, func(node parse.Node) bool {
			printing, ok := node.(*parse.ActionNode)
			if !ok || len(printing.Pipe.Decl) > 0 {
				return true
			}
			actions = append(actions, action{
				source:    printing.String(),
				literals:  resultLiterals(printing.Pipe),
				encoding:  certainEncoding(printing.Pipe, encoders),
				mayEncode: mentionsEncoder(printing.Pipe, encoders, variables),
			})
			printing.Pipe.Cmds = append(printing.Pipe.Cmds, printCall(printing.Pos, len(actions)-1))
			return false
		})
	}
	return actions
}

func printCall(at parse.Pos, index int) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: []parse.Node{
		parse.NewIdentifier(printFunction).SetPos(at),
		&parse.NumberNode{NodeType: parse.NodeNumber, Pos: at, IsInt: true, Int64: int64(index), Text: strconv.Itoa(index)},
	}}
}

func encodedVariables(root parse.Node, encoders template.FuncMap) map[string]bool {
	variables := map[string]bool{}
	tree.Inspect(root, func(node parse.Node) bool {
		if pipe, ok := node.(*parse.PipeNode); ok && len(pipe.Decl) > 0 && mentionsEncoder(pipe, encoders, variables) {
			for _, declared := range pipe.Decl {
				variables[declared.Ident[0]] = true
			}
		}
		return true
	})
	return variables
}

func mentionsEncoder(pipe *parse.PipeNode, encoders template.FuncMap, variables map[string]bool) bool {
	found := false
	tree.Inspect(pipe, func(node parse.Node) bool {
		switch node := node.(type) {
		case *parse.IdentifierNode:
			found = found || encoders[node.Ident] != nil
		case *parse.VariableNode:
			found = found || variables[node.Ident[0]]
		}
		return !found
	})
	return found
}

// certainEncoding says whether a pipeline ends in an encoder. Edits with only literal arguments may follow, as in toYaml . | lower.
func certainEncoding(pipe *parse.PipeNode, encoders template.FuncMap) encoding {
	edits := []string{"lower", "upper", "replace", "trim", "trimAll", "trimPrefix", "trimSuffix"}
	for _, command := range slices.Backward(pipe.Cmds) {
		name, args := tree.Function(command), command.Args[1:]
		switch {
		case encoders[name] != nil:
			return asSource
		case name == "printf" && slices.Equal(leadingStrings(args), []string{"%q"}):
			return asDoubleQuoted
		case !slices.Contains(edits, name) || len(leadingStrings(args)) != len(args):
			return notEncoded
		}
	}
	return notEncoded
}

// resultLiterals lists the string literals that a pipeline may print. They are the author's own, so they are printed as YAML.
// Keys and messages are never printed, and a fallback of "" is left out because YAML would read it as null.
func resultLiterals(pipe *parse.PipeNode) []string {
	var literals []string
	tree.Inspect(pipe, func(node parse.Node) bool {
		command, ok := node.(*parse.CommandNode)
		if !ok {
			return true
		}
		name, args := tree.Function(command), command.Args
		switch name {
		case "index", "get", "hasKey", "required", "eq", "ne":
			return true
		case "dig":
			args = args[max(0, len(args)-2):]
		}
		for _, arg := range args {
			if literal, ok := arg.(*parse.StringNode); ok && (literal.Text != "" || name == "" || name == "ternary") {
				literals = append(literals, literal.Text)
			}
		}
		return true
	})
	return literals
}

// leadingStrings returns the arguments up to the first that is not a string literal.
func leadingStrings(args []parse.Node) []string {
	var texts []string
	for _, arg := range args {
		literal, ok := arg.(*parse.StringNode)
		if !ok {
			break
		}
		texts = append(texts, literal.Text)
	}
	return texts
}
