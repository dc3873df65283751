package convert

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"go.yaml.in/yaml/v3"

	"github.com/fitout-dev/fitout/internal/core/tree"
)

// place is where an action's output lands in the YAML. The other tools parse whatever is printed,
// so "3" can become a number there; fitout keeps a printed string as text.
type place int

const (
	// inSource is neither of the others, or not known: the output is read as YAML source.
	inSource place = iota
	// inText is in quotes, in a block, or beside characters that make the scalar a string.
	inText
	// wholeValue is an unquoted scalar of its own.
	wholeValue
	// inList is one between [ and ], where a comma in the output starts another item.
	inList
)

var (
	marker  = regexp.MustCompile(`fitoutaction(\d+)x`)
	numeric = regexp.MustCompile(`^[-+._0-9]*$`)

	nameFields = []string{".ClusterName", ".ClusterNamespace", ".ClusterValues.Cluster.metadata.name", ".Cluster.metadata.name", ".Cluster.metadata.namespace"}
)

// ending returns what an action needs after it to give the value that the other tool gives.
func (t *translator) ending(node *parse.ActionNode) string {
	reindent := ""
	if t.indent != "" {
		reindent = fmt.Sprintf(` | replace "\n" %q`, "\n"+t.indent)
	}
	function := tree.Function(node.Pipe.Cmds[len(node.Pipe.Cmds)-1])
	switch {
	case len(node.Pipe.Decl) > 0:
		return ""
	case slices.Contains([]string{"indent", "nindent", "toPrettyJson", "mustToPrettyJson"}, function):
		return reindent
	case slices.Contains(strings.Fields("quote squote toJson mustToJson toRawJson mustToRawJson int int64 atoi len add add1 sub mul div mod max min eq ne lt le gt ge not hasKey contains"), function):
		return "" // already YAML, a number or a boolean
	case writesYAML(node.Pipe): // read as source, wherever it stands
	case t.places[node] == inText:
		return ""
	case t.places[node] != inSource && slices.Contains(nameFields, node.Pipe.String()):
		return "" // a name is meant as text even if it is all digits
	case t.places[node] == wholeValue:
		return " | toString | fromYaml | toJson"
	}
	return " | toString | indent 0" + reindent // indent marks it as YAML
}

// writesYAML reports whether a pipeline has a quote or a line break of its own, as one that joins a list's items with them does.
func writesYAML(pipe *parse.PipeNode) (found bool) {
	tree.Inspect(pipe, func(node parse.Node) bool {
		literal, ok := node.(*parse.StringNode)
		found = found || ok && strings.ContainsAny(literal.Text, "\"'\n")
		return !found
	})
	return found
}

// sketch is what a template would print if its conditions were all true, or all false, with a marker for each action's output.
type sketch struct {
	strings.Builder
	actions   []*parse.ActionNode
	takesElse bool
}

func (s *sketch) draw(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			s.Write(node.Text)
		case *parse.ActionNode:
			s.action(node)
		case *parse.IfNode:
			s.branch(&node.BranchNode, 1)
		case *parse.WithNode:
			s.branch(&node.BranchNode, 1)
		case *parse.RangeNode:
			s.branch(&node.BranchNode, 2)
		}
	}
}

func (s *sketch) action(node *parse.ActionNode) {
	// What nindent prints is on lines of its own, so it is no part of the scalar before it.
	if len(node.Pipe.Decl) == 0 && tree.Function(node.Pipe.Cmds[len(node.Pipe.Cmds)-1]) != "nindent" {
		fmt.Fprintf(s, "fitoutaction%dx", len(s.actions))
		s.actions = append(s.actions, node)
	}
}

func (s *sketch) branch(node *parse.BranchNode, times int) {
	const mostBytes = 1 << 20 // nested loops double the sketch each time
	if s.takesElse {
		s.draw(node.ElseList)
		return
	}
	for i := 0; i < times && s.Len() < mostBytes; i++ {
		s.draw(node.List)
	}
}

// placesOf lets the YAML parser say where each action stands, once with every condition true and once with none.
func placesOf(root *parse.ListNode) map[*parse.ActionNode]place {
	places := map[*parse.ActionNode]place{}
	for _, takesElse := range []bool{false, true} {
		s := &sketch{takesElse: takesElse}
		s.draw(root)
		found := map[int]place{}
		decoder := yaml.NewDecoder(strings.NewReader(s.String()))
		for document := new(yaml.Node); decoder.Decode(document) == nil; document = new(yaml.Node) {
			locate(document, wholeValue, found)
		}
		for i, action := range s.actions {
			if before, seen := places[action]; seen && before != found[i] {
				found[i] = inSource
			}
			places[action] = found[i]
		}
	}
	return places
}

// locate finds the markers under a node. alone is the place of one that is all of the node.
func locate(node *yaml.Node, alone place, found map[int]place) {
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.MappingNode && i%2 == 0:
			locate(child, inText, found)
		case node.Kind == yaml.SequenceNode && node.Style&yaml.FlowStyle != 0:
			locate(child, inList, found)
		default:
			locate(child, wholeValue, found)
		}
	}
	markers, rest := marker.FindAllStringSubmatch(node.Value, -1), marker.ReplaceAllString(node.Value, "")
	for _, match := range markers {
		i, _ := strconv.Atoi(match[1]) // too many digits name no action
		switch {
		case node.Style != 0 || alone == inText || !numeric.MatchString(strings.TrimSpace(rest)):
			found[i] = inText
		case len(markers) == 1 && rest == "":
			found[i] = alone
		}
	}
}

// endsInOpenBlock reports whether a final newline would change the template's value.
func endsInOpenBlock(root *parse.ListNode) bool {
	var s sketch
	s.draw(root)
	var without, with any
	if strings.HasSuffix(s.String(), "\n") || yaml.Unmarshal([]byte(s.String()), &without) != nil || yaml.Unmarshal([]byte(s.String()+"\n"), &with) != nil {
		return false
	}
	return fmt.Sprint(without) != fmt.Sprint(with)
}
