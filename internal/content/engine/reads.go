package engine

import (
	"slices"
	"text/template/parse"

	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/tree"
)

// Reads returns the paths into the data that a template may read, sorted. A path stands for everything
// under it, so an empty path is all the data. It may report more than a run reads, never less.
func Reads(text string) ([][]string, error) {
	parsed, err := parseTemplate(text)
	if err != nil || parsed.Tree == nil {
		return nil, err
	}
	// A defined template sees only its argument, which counts as read where it is passed.
	var found reads
	found.list(parsed.Root, reference{exact: true})
	slices.SortFunc(found, slices.Compare)
	var paths [][]string
	for _, path := range found {
		if n := len(paths); n == 0 || !hasPrefix(path, paths[n-1]) {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// reference is where a value comes from. One that is not exact comes from paths that are already recorded.
type reference struct {
	path  []string
	exact bool
}

func (r reference) child(keys ...string) reference {
	return reference{path: slices.Concat(r.path, keys), exact: r.exact}
}

type reads [][]string

func (r *reads) record(references ...reference) {
	for _, from := range references {
		if from.exact {
			*r = append(*r, append([]string{}, from.path...))
		}
	}
}

func (r *reads) list(list *parse.ListNode, dot reference) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			r.record(r.pipe(node.Pipe, dot))
		case *parse.TemplateNode:
			r.record(r.pipe(node.Pipe, dot))
		case *parse.IfNode:
			r.branch(&node.BranchNode, dot, dot)
		case *parse.WithNode:
			r.branch(&node.BranchNode, dot, reference{})
		case *parse.RangeNode:
			r.branch(&node.BranchNode, dot, reference{})
		}
	}
}

func (r *reads) branch(branch *parse.BranchNode, dot, inner reference) {
	r.record(r.pipe(branch.Pipe, dot))
	r.list(branch.List, inner)
	r.list(branch.ElseList, dot)
}

// pipe, command and operand record all that an expression reads except the reference that they return.
func (r *reads) pipe(pipe *parse.PipeNode, dot reference) reference {
	if pipe == nil {
		return reference{}
	}
	var piped []reference
	for _, command := range pipe.Cmds {
		piped = []reference{r.command(command, dot, piped)}
	}
	if len(pipe.Decl) > 0 || len(piped) == 0 {
		r.record(piped...)
		return reference{}
	}
	return piped[0]
}

func (r *reads) command(command *parse.CommandNode, dot reference, piped []reference) reference {
	args := seq.Map(command.Args[1:], func(arg parse.Node) reference { return r.operand(arg, dot) })
	args = append(args, piped...)
	if len(args) == 0 {
		return r.operand(command.Args[0], dot)
	}
	switch name := tree.Function(command); {
	case (name == "index" || name == "get" || name == "hasKey") && len(command.Args) > 1:
		keys := leadingStrings(command.Args[2:])
		r.record(args[1:]...)
		return r.lookup(args[0].child(keys...), name != "hasKey" && len(keys) == len(args)-1)
	case name == "dig" && len(args) >= 3:
		depth := len(args) - 2
		keys := leadingStrings(command.Args[1 : 1+depth])
		r.record(args[:depth+1]...)
		return r.lookup(args[depth+1].child(keys...), len(keys) == depth)
	}
	r.record(r.operand(command.Args[0], dot))
	r.record(args...)
	return reference{}
}

// lookup passes a reference on if the function's result is the value at that very path.
func (r *reads) lookup(from reference, isResult bool) reference {
	if isResult {
		return from
	}
	r.record(from)
	return reference{}
}

func (r *reads) operand(node parse.Node, dot reference) reference {
	switch node := node.(type) {
	case *parse.DotNode:
		return dot
	case *parse.FieldNode:
		return dot.child(node.Ident...)
	case *parse.VariableNode:
		return reference{path: node.Ident[1:], exact: node.Ident[0] == "$"}
	case *parse.ChainNode:
		return r.operand(node.Node, dot).child(node.Field...)
	case *parse.PipeNode:
		return r.pipe(node, dot)
	}
	return reference{}
}
