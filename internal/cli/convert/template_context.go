package convert

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
	"unicode"

	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/tree"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

const (
	labelsExpression      = `(dig "metadata" "labels" dict $.Cluster)`
	annotationsExpression = `(dig "metadata" "annotations" dict $.Cluster)`
	valuesExpression      = `(dict "Cluster" $.Cluster "ControlPlane" $.ControlPlane "InfrastructureCluster" $.InfraCluster)`
)

// reshaped maps the start of a path in a v1beta1 Cluster to its place in the v1beta2 shape, which fitout shows.
var reshaped = [][2]string{
	{".Cluster.spec.topology.class", ".Cluster.spec.topology.classRef.name"},
	{".Cluster.spec.topology.classNamespace", ".Cluster.spec.topology.classRef.namespace"},
	{".Cluster.spec.controlPlaneRef.apiVersion", ".ControlPlane.apiVersion"},
	{".Cluster.spec.controlPlaneRef.namespace", ".Cluster.metadata.namespace"},
	{".Cluster.spec.infrastructureRef.apiVersion", ".InfraCluster.apiVersion"},
	{".Cluster.spec.infrastructureRef.namespace", ".Cluster.metadata.namespace"},
}

// fleetRoots maps the start of a path in Fleet's context, as CAAPF fills it, to fitout's.
var fleetRoots = [][2]string{
	{".ClusterValues.Cluster", ".Cluster"},
	{".ClusterValues.ControlPlane", ".ControlPlane"},
	{".ClusterValues.InfrastructureCluster", ".InfraCluster"},
	{".ClusterName", ".Cluster.metadata.name"},
	{".ClusterNamespace", ".Cluster.metadata.namespace"},
	{".ClusterLabels", ".Cluster.metadata.labels"},
	{".ClusterAnnotations", ".Cluster.metadata.annotations"},
}

func fleetDialect(delimiter string) dialect {
	return dialect{left: delimiter, right: "}", context: (*translator).fleetContext}
}

func renamed(path string, renames [][2]string) (_ string, found bool) {
	for _, rename := range renames {
		if rest, ok := strings.CutPrefix(path, rename[0]); ok && (rest == "" || rest[0] == '.') {
			return rename[1] + rest, true
		}
	}
	return path, false
}

// rooted returns the path in fitout's context for one in another tool's.
func (t *translator) rooted(path string, roots [][2]string) string {
	path, found := renamed(path, roots)
	if !found {
		t.err = fmt.Errorf("%s has no equivalent; a label or a topology variable can carry it", path)
	}
	path, _ = renamed(path, reshaped)
	return path
}

// pipe puts each command's translation into a copy of the pipeline, which then prints itself.
func (t *translator) pipe(pipe *parse.PipeNode, atRoot bool) string {
	translated := pipe.CopyPipe()
	for i, command := range pipe.Cmds {
		translated.Cmds[i].Args = []parse.Node{parse.NewIdentifier(t.command(command, atRoot))}
	}
	return translated.String()
}

func (t *translator) command(command *parse.CommandNode, atRoot bool) string {
	if kind, ok := controlPlaneTest(command); ok && atRoot {
		// The original searches all three objects, so any change to one of them would render the add-on again.
		return fmt.Sprintf(`contains %s (dig "kind" "" .ControlPlane)`, kind)
	}
	return strings.Join(seq.Map(command.Args, func(arg parse.Node) string { return t.operand(arg, atRoot) }), " ")
}

// controlPlaneTest recognises CAAPF's idiom: contains "RKE2ControlPlane" (.ClusterValues | quote).
func controlPlaneTest(command *parse.CommandNode) (quotedKind string, ok bool) {
	if len(command.Args) != 3 || tree.Function(command) != "contains" {
		return "", false
	}
	kind, isString := command.Args[1].(*parse.StringNode)
	searched, isPipe := command.Args[2].(*parse.PipeNode)
	if !isString || !isPipe || !strings.HasSuffix(kind.Text, "ControlPlane") || kind.Text == "ControlPlane" {
		return "", false
	}
	forms := []string{".ClusterValues | quote", "quote .ClusterValues", ".ClusterValues | toString", "toString .ClusterValues"}
	return kind.Quoted, slices.Contains(forms, searched.String())
}

func (t *translator) operand(node parse.Node, atRoot bool) string {
	switch node := node.(type) {
	case *parse.PipeNode:
		return "(" + t.pipe(node, atRoot) + ")"
	case *parse.ChainNode:
		return t.field(t.operand(node.Node, atRoot), node.Field)
	case *parse.DotNode:
		if atRoot {
			return t.context(t, "", "")
		}
	case *parse.FieldNode:
		if atRoot {
			return t.context(t, "", node.String())
		}
		return t.field(".", node.Ident)
	case *parse.VariableNode:
		if node.Ident[0] == "$" {
			return t.context(t, "$", strings.TrimPrefix(node.String(), "$"))
		}
		return t.field(node.Ident[0], node.Ident[1:])
	}
	return node.String()
}

// field reads keys of a value. A name that opens with a capital or _ may be a method, or a key of what split returns, and dig reads neither.
func (t *translator) field(value string, keys []string) string {
	switch {
	case len(keys) == 0:
		return value
	case t.lenient && unicode.IsLower(rune(keys[0][0])):
		return dig(call("or", value, "dict"), keys)
	}
	return strings.TrimSuffix(value, ".") + "." + strings.Join(keys, ".")
}

func dig(value string, keys []string) string {
	return call("dig", append(seq.Map(keys, strconv.Quote), "nil", value)...)
}

func (t *translator) fleetContext(root, path string) string {
	switch path {
	case "":
		return fmt.Sprintf(`(dict "ClusterName" %s "ClusterNamespace" $.Cluster.metadata.namespace "ClusterLabels" %s "ClusterAnnotations" %s "ClusterValues" %s)`,
			nameField, t.labels(), annotationsExpression, t.fleetContext(root, ".ClusterValues"))
	case ".ClusterValues":
		t.warnings = append(t.warnings, "it reads .ClusterValues as a whole, which now holds only Cluster, ControlPlane and InfrastructureCluster, and changes with any of them; name the fields that it needs")
		return valuesExpression
	case ".ClusterLabels":
		return t.labels()
	case ".ClusterAnnotations":
		return annotationsExpression
	}
	return root + t.rooted(path, fleetRoots)
}

// labels returns an expression for the Cluster's labels, plus those that only the Fleet Cluster has and the template names.
func (t *translator) labels() string {
	var extra []string
	for _, label := range []string{fleet.CAAPFClassLabel, fleet.CAAPFClassNamespaceLabel, fleet.TurtlesClassLabel, fleet.TurtlesClassNamespaceLabel, nameLabel} {
		if strings.Contains(t.source, label) {
			extra = append(extra, fmt.Sprintf("%q %s", label, fieldOf(label)))
		}
	}
	if strings.Count(t.source, "cattle.io/") > strings.Count(strings.Join(extra, ""), "cattle.io/") {
		t.warnings = append(t.warnings, "it may read a cattle.io label that only the Fleet Cluster has; check that the Cluster has it")
	}
	if len(extra) == 0 {
		return labelsExpression
	}
	return call("merge", call("dict", extra...), labelsExpression)
}
