package convert

import (
	"fmt"
	"slices"
	"strings"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// target is one of a Fleet object's targets. A cluster gets the first that it matches.
type target struct {
	rule
	excludes bool
	// own are its customizations, and options are those laid over the object's.
	own, options fleetOptions
}

// targeting is which clusters a Fleet object is for.
type targeting struct {
	targets []target
	// restrictions, if there are any, must have a match too.
	restrictions []rule
}

func indexed(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }

func (f *fleetObject) readTargets() targeting {
	var all targeting
	targets := f.spec.Targets
	if len(targets) == 0 && f.key.Kind != kindBundle {
		targets = []fleetTarget{{BundleTargetRestriction: fleetapi.BundleTargetRestriction{ClusterGroup: "default"}}}
	}
	for i, t := range targets {
		rules, known := f.rulesOf(indexed("spec.targets", i), t.BundleTargetRestriction)
		if !known && i < len(targets)-1 && (t.DoNotDeploy || asJSON(t.fleetOptions) != asJSON(fleetOptions{})) {
			f.abandon("without spec.targets[%d], its clusters could get what a later target says", i)
		}
		for _, r := range rules {
			all.targets = append(all.targets, target{rule: r, excludes: t.DoNotDeploy, own: t.fleetOptions, options: f.spec.customized(t.fleetOptions)})
		}
	}
	for i, restriction := range f.spec.TargetRestrictions {
		rules, _ := f.rulesOf(indexed("spec.targetRestrictions", i), restriction)
		all.restrictions = append(all.restrictions, rules...)
	}
	deploys := slices.ContainsFunc(all.targets, func(t target) bool { return !t.excludes })
	if !f.abandoned && (!deploys || len(f.spec.TargetRestrictions) > 0 && len(all.restrictions) == 0) {
		f.abandon("spec.targets is left with no cluster to deliver to; give it a clusterSelector")
	}
	return all
}

// rulesOf converts a target's criteria to rules, of which a cluster must match one.
// known is false if the criteria are invalid, or name a ClusterGroup that the input lacks.
func (f *fleetObject) rulesOf(field string, c fleetapi.BundleTargetRestriction) (rules []rule, known bool) {
	if c == (fleetapi.BundleTargetRestriction{Name: c.Name}) {
		f.tell("%s has no criteria, so it matches no cluster", field)
		return nil, true
	}
	if !f.checkSelector(field+".clusterSelector", c.ClusterSelector) || !f.checkSelector(field+".clusterGroupSelector", c.ClusterGroupSelector) {
		return nil, false
	}
	own := expressionsOf(c.ClusterSelector)
	if c.ClusterName != "" {
		own = append(own, in(nameLabel, c.ClusterName))
	}
	if c.ClusterGroup == "" && c.ClusterGroupSelector == nil {
		return []rule{f.newRule(own)}, true
	}
	for _, members := range f.groupSelectors(field, c) {
		rules = append(rules, f.newRule(slices.Concat(own, members)))
	}
	if len(rules) == 0 {
		f.leaveOut("%s is left out: its ClusterGroup (%s) is not in the input; add it, then convert again", field,
			strings.TrimSpace(c.ClusterGroup+" "+strings.TrimPrefix(metav1.FormatLabelSelector(c.ClusterGroupSelector), "<none>")))
	}
	return rules, len(rules) > 0
}

// groupSelectors returns the selector of each ClusterGroup that the criteria name.
func (f *fleetObject) groupSelectors(field string, c fleetapi.BundleTargetRestriction) [][]expression {
	var found [][]expression
	seen := false
	for _, group := range f.tree.Others {
		if !isFleet(group, "ClusterGroup") || group.GetNamespace() != f.key.Namespace || c.ClusterGroup != "" && c.ClusterGroup != group.GetName() {
			continue
		}
		seen = true
		if wanted, err := metav1.LabelSelectorAsSelector(c.ClusterGroupSelector); err != nil || c.ClusterGroupSelector != nil && !wanted.Matches(labels.Set(group.GetLabels())) {
			continue
		}
		var selector metav1.LabelSelector
		fields, has, _ := unstructured.NestedMap(group.Object, "spec", "selector")
		if !has || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(fields, &selector, true) != nil {
			f.abandon("ClusterGroup %s has no readable spec.selector; give it one", group.GetName())
		} else if f.checkSelector("the selector of ClusterGroup "+group.GetName(), &selector) {
			found = append(found, expressionsOf(&selector))
		}
	}
	if seen || c.ClusterGroupSelector != nil || c.ClusterGroup == "default" {
		return found
	}
	// CAAPF makes a group for each class, named CLASS or CLASS.NAMESPACE. Nobody keeps those in Git.
	class, namespace := c.ClusterGroup, f.key.Namespace
	if i := strings.LastIndex(class, "."); i > 0 {
		class, namespace = class[:i], class[i+1:]
	}
	f.tell("%s.clusterGroup %s is taken for CAAPF's group of the ClusterClass %s/%s; if it is your own ClusterGroup, add that to the input", field, c.ClusterGroup, namespace, class)
	return [][]expression{{in(fleet.CAAPFClassLabel, class), in(fleet.CAAPFClassNamespaceLabel, namespace)}}
}

// newRule sorts conditions on a Fleet Cluster's labels into what an AddonSet and an override can say.
func (f *fleetObject) newRule(conditions []expression) rule {
	r := rule{conditions: conditions}
	var own []expression
	lists := map[string][]string{}
	for _, c := range conditions {
		field := fieldOf(c.Key)
		switch _, repeated := lists[field]; {
		case field == "":
			own = append(own, c)
			if strings.Contains(c.Key, "cattle.io/") {
				f.tell("it selects by %s, which Rancher or Fleet may put on the Fleet Cluster alone; check that the Cluster has that label", c.Key)
			}
		case c.Operator == metav1.LabelSelectorOpIn && !repeated:
			lists[field] = c.Values
		default:
			r.hasRest = true
		}
	}
	r.selection.Selector, r.names = selectorOf(own), lists[nameField]
	r.hasRest = r.hasRest || lists[classField] == nil && lists[classNamespaceField] != nil
	for _, name := range lists[classField] {
		for _, namespace := range f.classNamespaces(name, lists[classNamespaceField]) {
			if namespace == f.key.Namespace {
				namespace = ""
			}
			r.selection.Classes = append(r.selection.Classes, v1alpha1.ClassReference{Name: name, Namespace: namespace})
		}
	}
	return r
}

// classNamespaces returns the namespaces that a class may be in. Fleet's label matches the name in any namespace,
// so unless the target gives them they are taken from the input's Clusters.
func (f *fleetObject) classNamespaces(name string, given []string) []string {
	if given != nil {
		return given
	}
	var found []string
	for _, c := range f.clusters {
		if class, ok := cluster.ClassOf(c); ok && class.Name == name && (c.Namespace == f.key.Namespace || class.Namespace == f.key.Namespace) {
			found = append(found, class.Namespace)
		}
	}
	if len(found) == 0 {
		f.tell("its ClusterClasses are taken to be in namespace %s; if they are not, set the namespace in the AddonSet's classes", f.key.Namespace)
	}
	return sets.List(sets.New(found...).Insert(f.key.Namespace))
}
