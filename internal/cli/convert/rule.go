package convert

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// nameLabel holds a cluster's name. Like the class labels, it is only on the Fleet Cluster, so no AddonSet can select by it.
const nameLabel = "management.cattle.io/cluster-display-name"

// These template expressions read the Cluster's fields that those labels stand for.
const (
	classField          = `(dig "spec" "topology" "classRef" "name" "" $.Cluster)`
	classNamespaceField = `(dig "spec" "topology" "classRef" "namespace" $.Cluster.metadata.namespace $.Cluster)`
	nameField           = `$.Cluster.metadata.name`
)

// fieldOf returns the template expression for a label that stands for a field, and "" for any other.
func fieldOf(label string) string {
	switch label {
	case fleet.CAAPFClassLabel, fleet.TurtlesClassLabel:
		return classField
	case fleet.CAAPFClassNamespaceLabel, fleet.TurtlesClassNamespaceLabel:
		return classNamespaceField
	case nameLabel:
		return nameField
	}
	return ""
}

type expression = metav1.LabelSelectorRequirement

// rule is conditions that must all hold for a cluster.
type rule struct {
	conditions []expression
	// selection and names are the conditions as an AddonSet or an override writes them.
	// hasRest says that some conditions fit neither.
	selection v1alpha1.ClusterSelection
	names     []string
	hasRest   bool
}

// isSelection reports whether the selection alone expresses the rule.
func (r rule) isSelection() bool { return !r.hasRest && r.names == nil }

func (r rule) mayOverlap(other rule) bool {
	if r.names != nil && other.names != nil && !slices.ContainsFunc(r.names, func(name string) bool { return slices.Contains(other.names, name) }) {
		return false
	}
	return mayOverlap(r.selection, other.selection)
}

func in(key string, values ...string) expression {
	return expression{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values}
}

func expressionsOf(selector *metav1.LabelSelector) []expression {
	if selector == nil {
		return nil
	}
	all := seq.Map(slices.Sorted(maps.Keys(selector.MatchLabels)), func(key string) expression { return in(key, selector.MatchLabels[key]) })
	return append(all, selector.MatchExpressions...)
}

func selectorOf(expressions []expression) *metav1.LabelSelector {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for _, e := range expressions {
		if _, taken := selector.MatchLabels[e.Key]; e.Operator == metav1.LabelSelectorOpIn && len(e.Values) == 1 && !taken {
			selector.MatchLabels[e.Key] = e.Values[0]
		} else {
			selector.MatchExpressions = append(selector.MatchExpressions, e)
		}
	}
	return selector
}

// template returns the rule as an operand of a template.
func (r rule) template() string {
	var parts []string
	for _, c := range r.conditions {
		// No label has the value "-", so it stands for an absent one.
		value, absent := fieldOf(c.Key), `""`
		if value == "" {
			value, absent = fmt.Sprintf(`(dig "metadata" "labels" %q "-" $.Cluster)`, c.Key), `"-"`
		}
		wanted := seq.Map(c.Values, strconv.Quote)
		switch c.Operator {
		case metav1.LabelSelectorOpIn:
			parts = append(parts, call("eq", value, strings.Join(wanted, " ")))
		case metav1.LabelSelectorOpNotIn:
			parts = append(parts, call("not", call("eq", value, strings.Join(wanted, " "))))
		case metav1.LabelSelectorOpExists:
			parts = append(parts, call("ne", value, absent))
		case metav1.LabelSelectorOpDoesNotExist:
			parts = append(parts, call("eq", value, absent))
		}
	}
	return joined("and", parts, "true")
}

func call(function string, operands ...string) string {
	return "(" + function + " " + strings.Join(operands, " ") + ")"
}

func joined(operator string, operands []string, ifNone string) string {
	switch len(operands) {
	case 0:
		return ifNone
	case 1:
		return operands[0]
	}
	return call(operator, operands...)
}

// envelope returns one selection that holds every cluster of the rules, and whether it holds no other.
func envelope(rules []rule) (all v1alpha1.ClusterSelection, exact bool) {
	var needed []rule
	for _, r := range rules {
		if slices.ContainsFunc(needed, func(wide rule) bool { return wide.isSelection() && covers(wide.selection, r.selection) }) {
			continue
		}
		needed = slices.DeleteFunc(needed, func(narrow rule) bool { return r.isSelection() && covers(r.selection, narrow.selection) })
		needed = append(needed, r)
	}
	all, exact = needed[0].selection, needed[0].isSelection()
	for _, r := range needed[1:] {
		var tight bool
		all, tight = union(all, r.selection)
		exact = exact && tight && r.isSelection()
	}
	return all, exact
}

// union returns a selection that holds the clusters of both. It holds no others if they differ in only one condition.
func union(a, b v1alpha1.ClusterSelection) (both v1alpha1.ClusterSelection, exact bool) {
	differences := 0
	if !slices.Equal(a.Classes, b.Classes) {
		differences++
	}
	if a.Classes != nil && b.Classes != nil {
		both.Classes = withAll(a.Classes, b.Classes...)
	}
	left, right := expressionsOf(a.Selector), expressionsOf(b.Selector)
	var kept []expression
	for _, e := range left {
		if slices.ContainsFunc(right, func(o expression) bool { return asJSON(o) == asJSON(e) }) {
			kept = append(kept, e)
			continue
		}
		differences++
		if i := slices.IndexFunc(right, func(o expression) bool { return o.Key == e.Key && o.Operator == e.Operator }); i >= 0 && e.Operator == metav1.LabelSelectorOpIn {
			kept = append(kept, in(e.Key, withAll(e.Values, right[i].Values...)...))
		}
	}
	both.Selector = selectorOf(kept)
	return both, differences == 1 && len(kept) == len(left) && len(kept) == len(right)
}

// withAll returns a copy of the list with the items that it lacks added.
func withAll[T comparable](list []T, more ...T) []T {
	list = slices.Clone(list)
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
