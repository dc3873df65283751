package convert

import (
	"fmt"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/tree"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

const (
	labelsExpression      = `(dig "metadata" "labels" dict $.Cluster)`
	annotationsExpression = `(dig "metadata" "annotations" dict $.Cluster)`
	valuesExpression      = `(dict "Cluster" $.Cluster "ControlPlane" $.ControlPlane "InfrastructureCluster" $.InfraCluster)`
)

// renames maps the start of a path in Fleet's context, as CAAPF fills it, to fitout's. Longer ones come first.
var renames = [][2]string{
	// fitout shows every Cluster in the v1beta2 shape.
	{".ClusterValues.Cluster.spec.topology.class", ".Cluster.spec.topology.classRef.name"},
	{".ClusterValues.Cluster.spec.topology.classNamespace", ".Cluster.spec.topology.classRef.namespace"},
	{".ClusterValues.Cluster.spec.controlPlaneRef.apiVersion", ".ControlPlane.apiVersion"},
	{".ClusterValues.Cluster.spec.controlPlaneRef.namespace", ".Cluster.metadata.namespace"},
	{".ClusterValues.Cluster.spec.infrastructureRef.apiVersion", ".InfraCluster.apiVersion"},
	{".ClusterValues.Cluster.spec.infrastructureRef.namespace", ".Cluster.metadata.namespace"},
	{".ClusterValues.Cluster", ".Cluster"},
	{".ClusterValues.ControlPlane", ".ControlPlane"},
	{".ClusterValues.InfrastructureCluster", ".InfraCluster"},
	{".ClusterName", ".Cluster.metadata.name"},
	{".ClusterNamespace", ".Cluster.metadata.namespace"},
	{".ClusterLabels", ".Cluster.metadata.labels"},
	{".ClusterAnnotations", ".Cluster.metadata.annotations"},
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
		return t.operand(node.Node, atRoot) + "." + strings.Join(node.Field, ".")
	case *parse.DotNode:
		if atRoot {
			return t.context("", "")
		}
	case *parse.FieldNode:
		if atRoot {
			return t.context("", node.String())
		}
	case *parse.VariableNode:
		if node.Ident[0] == "$" {
			return t.context("$", strings.TrimPrefix(node.String(), "$"))
		}
	}
	return node.String()
}

// context translates a path from the root of Fleet's context, which is written as nothing or as $.
func (t *translator) context(root, path string) string {
	switch path {
	case "":
		return fmt.Sprintf(`(dict "ClusterName" %s "ClusterNamespace" $.Cluster.metadata.namespace "ClusterLabels" %s "ClusterAnnotations" %s "ClusterValues" %s)`,
			nameField, t.labels(), annotationsExpression, t.context(root, ".ClusterValues"))
	case ".ClusterValues":
		t.warnings = append(t.warnings, "it reads .ClusterValues as a whole, which now holds only Cluster, ControlPlane and InfrastructureCluster, and changes with any of them; name the fields that it needs")
		return valuesExpression
	case ".ClusterLabels":
		return t.labels()
	case ".ClusterAnnotations":
		return annotationsExpression
	}
	for _, rename := range renames {
		if rest, ok := strings.CutPrefix(path, rename[0]); ok && (rest == "" || rest[0] == '.') {
			return root + rename[1] + rest
		}
	}
	t.err = fmt.Errorf("%s has no equivalent; a label or a topology variable can carry it", path)
	return path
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
