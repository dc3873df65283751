package convert

import (
	"errors"
	"fmt"
	"strings"
	"text/template/parse"
	"unicode"

	"github.com/fitout-dev/fitout/internal/content/engine"
)

// dialect is how another tool's templates differ from fitout's.
type dialect struct {
	left, right string
	// context translates a path from the root of the tool's context, which is written as nothing or as $.
	context func(t *translator, root, path string) string
	// lenient says that a missing key is no error there.
	lenient bool
	// plain says that the template prints plain text and not YAML.
	plain bool
}

// translator rewrites one template of another tool as one of fitout's.
type translator struct {
	dialect
	source string
	// indent is added to every line that the template prints.
	indent string
	places map[*parse.ActionNode]place
	out    strings.Builder
	// trimmed is the white space that the next tag trims away. It is written out again, to keep the author's layout.
	trimmed string

	err      error
	warnings []string
}

func (d *draft) translate(field, source string, from dialect, indent string) (string, error) {
	tree := parse.New("line")
	tree.Mode = parse.SkipFuncCheck
	defined := map[string]*parse.Tree{}
	if _, err := tree.Parse(source, from.left, from.right, defined); err != nil {
		return "", fmt.Errorf("its template does not parse: %s", strings.Replace(err.Error(), "template: line:", "line ", 1))
	}
	if len(defined) > 1 {
		return "", errors.New("it defines templates of its own")
	}
	t := &translator{dialect: from, source: source, indent: indent, places: placesOf(tree.Root)}
	if endsInOpenBlock(tree.Root) {
		t.warnings = append(t.warnings, "it ends in a block of text, which now gets a final newline; write |- there to avoid that")
	}
	t.list(tree.Root, true)
	if t.err != nil {
		return "", t.err
	}
	if err := engine.Check(t.out.String()); err != nil {
		return "", fmt.Errorf("%w, as fitout's templates see only the cluster's own objects, and must give the same result every time", err)
	}
	for _, warning := range t.warnings {
		d.tell("%s: %s", field, warning)
	}
	return t.out.String(), nil
}

// list writes nodes. atRoot says that dot is still the whole context there.
func (t *translator) list(list *parse.ListNode, atRoot bool) {
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			t.text(node)
		case *parse.ActionNode:
			t.action(node, atRoot)
		case *parse.IfNode:
			t.branch("if", &node.BranchNode, atRoot, atRoot)
		case *parse.WithNode:
			t.branch("with", &node.BranchNode, atRoot, false)
		case *parse.RangeNode:
			t.branch("range", &node.BranchNode, atRoot, false)
		case *parse.BreakNode:
			t.tag("break")
		case *parse.ContinueNode:
			t.tag("continue")
		default:
			t.err = errors.New("it calls another template")
		}
	}
}

// action leaves a field that is only printed as it is: an error serves better than the text "<no value>".
func (t *translator) action(node *parse.ActionNode, atRoot bool) {
	defer func(lenient bool) { t.lenient = lenient }(t.lenient)
	if pipe := node.Pipe; len(pipe.Decl) == 0 && len(pipe.Cmds) == 1 && len(pipe.Cmds[0].Args) == 1 && pipe.Cmds[0].Args[0].Type() != parse.NodePipe {
		t.lenient = false
	}
	if t.plain {
		t.tag(t.pipe(node.Pipe, atRoot))
		return
	}
	t.tag(t.pipe(node.Pipe, atRoot) + t.ending(node))
}

func (t *translator) branch(keyword string, node *parse.BranchNode, atRoot, bodyAtRoot bool) {
	t.tag(keyword + " " + t.pipe(node.Pipe, atRoot))
	t.list(node.List, bodyAtRoot)
	if node.ElseList != nil {
		if nodes := node.ElseList.Nodes; len(nodes) == 1 && nodes[0].Type() == parse.NodeIf && strings.HasSuffix(keyword, "if") {
			t.branch("else if", &nodes[0].(*parse.IfNode).BranchNode, atRoot, atRoot)
			return
		}
		t.tag("else")
		t.list(node.ElseList, atRoot)
	}
	t.tag("end")
}

func (t *translator) text(node *parse.TextNode) {
	t.out.WriteString(t.indented(escapeText(string(node.Text))))
	rest := t.source[min(int(node.Pos)+len(node.Text), len(t.source)):]
	t.trimmed = ""
	if strings.TrimRightFunc(string(node.Text), unicode.IsSpace) == string(node.Text) {
		t.trimmed = rest[:len(rest)-len(strings.TrimLeft(rest, " \t\r\n"))]
	}
}

func (t *translator) tag(content string) {
	opening := "{{ "
	if t.trimmed != "" {
		opening = t.indented(t.trimmed) + "{{- "
	}
	t.out.WriteString(opening + content + " }}")
	t.trimmed = ""
}

func (t *translator) indented(text string) string {
	return strings.ReplaceAll(text, "\n", "\n"+t.indent)
}

// escapeText keeps text from opening an action, by itself or with a tag that follows it.
func escapeText(text string) string {
	text = strings.ReplaceAll(text, "{{", `{{ "{{" }}`)
	if rest, ok := strings.CutSuffix(text, "{"); ok {
		return rest + `{{ "{" }}`
	}
	return text
}
