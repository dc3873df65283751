package convert

import (
	"slices"

	"github.com/rancher/wrangler/v3/pkg/data"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// buildParts makes one add-on if overrides or a template can tell the targets apart, and else one for each kind of target.
func (f *fleetObject) buildParts(all targeting) {
	deploying := slices.DeleteFunc(slices.Clone(all.targets), func(t target) bool { return t.excludes })
	exact := f.selectClusters(all, deploying)
	f.readServiceAccount(deploying)
	overrides, byOverrides := f.overridesOf(deploying)
	kindOf := func(t target) string { return shapeOf(t.options, byOverrides) }
	var kinds []string
	for _, t := range deploying {
		kinds = withAll(kinds, kindOf(t))
	}
	for _, kind := range kinds {
		ours := slices.DeleteFunc(slices.Clone(deploying), func(t target) bool { return kindOf(t) != kind })
		if byOverrides {
			ours = []target{{options: f.withBaseValues(ours[0].options)}}
		}
		p := f.partOf(ours)
		if byOverrides {
			f.addOverrides(&p, overrides)
		}
		if f.narrowed = !exact || len(kinds) > 1; f.narrowed {
			p.spec.Skip = skipUnless(all, func(t target) bool { return !t.excludes && kindOf(t) == kind })
		}
		f.parts = append(f.parts, p)
	}
	if len(kinds) > 1 {
		f.tell("it becomes %d Addons, because its targets differ in more than values; each cluster skips all but one", len(kinds))
	} else if !exact {
		f.tell("no one selector says what its targets do, so the AddonSet selects more clusters and the Addon's skip leaves those out; a label of their own is simpler")
	}
}

// readServiceAccount holds the entry back if the targets differ, or some cluster would get it with another's rights.
func (f *fleetObject) readServiceAccount(deploying []target) {
	accounts := withAll(nil, seq.Map(deploying, func(t target) string { return t.options.ServiceAccount })...)
	if len(accounts) == 1 {
		f.set.ServiceAccount = accounts[0]
		return
	}
	f.set.ServiceAccount = f.spec.ServiceAccount
	f.hold("the targets' serviceAccount is left out: an AddonSet has one for all its clusters; write a set for each")
}

// selectClusters sets the set's selection, and reports whether that is exactly the clusters that Fleet deploys to.
func (f *fleetObject) selectClusters(all targeting, deploying []target) bool {
	rules := seq.Map(deploying, func(t target) rule { return t.rule })
	reachable := func(r rule) bool {
		return slices.ContainsFunc(rules, func(t rule) bool {
			return t.template() == r.template() || t.isSelection() && covers(t.selection, r.selection)
		})
	}
	allReachable := !slices.ContainsFunc(all.restrictions, func(r rule) bool { return !reachable(r) })
	if len(all.restrictions) > 0 {
		rules = all.restrictions
	}
	selection, exact := envelope(rules)
	if selection.Classes == nil && slices.ContainsFunc(rules, func(r rule) bool { return r.selection.Classes != nil }) {
		f.tell("not every target names a ClusterClass, so the AddonSet reaches namespace %s only; for clusters elsewhere, add a set with classes", f.key.Namespace)
	}
	if selection.Classes != nil && isEmpty(selection.Selector) {
		selection.Selector = nil
	}
	f.set.Clusters = selection
	return exact && allReachable && !slices.ContainsFunc(all.targets, func(t target) bool { return t.excludes && mayOverlap(t.selection, selection) })
}

// skipUnless returns a template that skips a cluster unless the first target that it matches is wanted.
func skipUnless(all targeting, wanted func(target) bool) string {
	var ways, allowed []string
	for i, t := range all.targets {
		if !wanted(t) {
			continue
		}
		conditions := []string{t.template()}
		for _, earlier := range all.targets[:i] {
			if !wanted(earlier) && earlier.mayOverlap(t.rule) {
				conditions = append(conditions, call("not", earlier.template()))
			}
		}
		ways = append(ways, joined("and", conditions, ""))
	}
	for _, r := range all.restrictions {
		allowed = append(allowed, r.template())
	}
	condition := joined("or", ways, "false")
	if len(allowed) > 0 {
		condition = call("and", joined("or", allowed, ""), condition)
	}
	return "{{- if not " + condition + " -}}\nthe cluster is not among this add-on's targets\n{{- end -}}\n"
}

// shapeOf returns a key that is equal for targets which can share one Addon and one entry.
func shapeOf(options fleetOptions, anyVersion bool) string {
	options.Helm.Values, options.Helm.TemplateValues, options.KeepResources, options.ServiceAccount = nil, nil, false, ""
	if anyVersion {
		options.Helm.Version = ""
	}
	return asJSON(options)
}

func (f *fleetObject) withBaseValues(options fleetOptions) fleetOptions {
	options.Helm.Values, options.Helm.TemplateValues, options.Helm.Version = f.spec.Helm.Values, f.spec.Helm.TemplateValues, f.spec.Helm.Version
	return options
}

// overridesOf returns the targets' values and versions as overrides, if every cluster then gets what Fleet gives it.
// That can fail because Fleet applies only the first target that matches, and fitout every override.
func (f *fleetObject) overridesOf(targets []target) (overrides []v1alpha1.Override, ok bool) {
	if len(targets) == 1 {
		return nil, false
	}
	for i, t := range targets {
		helm := t.own.Helm
		if shapeOf(t.options, true) != shapeOf(targets[0].options, true) || len(helm.TemplateValues) > 0 {
			return nil, false
		}
		if len(helm.Values) == 0 && helm.Version == "" {
			continue
		}
		if !f.suitsOverride(t) || slices.ContainsFunc(targets[:i], func(earlier target) bool { return earlier.mayOverlap(t.rule) && !hides(earlier.own.Helm, helm) }) {
			return nil, false
		}
		override := v1alpha1.Override{Selector: t.selection.Selector, ClusterNames: withAll(nil, t.names...), Version: helm.Version, Values: rawOf(helm.Values)}
		if t.names != nil && isEmpty(override.Selector) {
			override.Selector = nil
		}
		overrides = append(overrides, override)
	}
	slices.Reverse(overrides)
	return overrides, true
}

func (f *fleetObject) suitsOverride(t target) bool {
	helm := t.own.Helm
	if t.hasRest || !covers(v1alpha1.ClusterSelection{Classes: t.selection.Classes}, f.set.Clusters) {
		return false
	}
	if helm.Version != "" && (!isExact(helm.Version) || !isExact(f.spec.Helm.Version) || f.key.Kind == kindBundle || helm.Repo+f.spec.Helm.Repo == "") {
		return false
	}
	for key, value := range helm.Values {
		if _, replaced := f.spec.Helm.TemplateValues[key]; replaced || isTemplated(value) || isTemplated(f.spec.Helm.Values[key]) {
			return false
		}
	}
	return true
}

// hides reports whether applying first after second leaves no trace of second.
func hides(first, second fleetHelm) bool {
	return (first.Version != "" || second.Version == "") && asJSON(data.MergeMaps(second.Values, first.Values)) == asJSON(data.MergeMaps(nil, first.Values))
}

func (f *fleetObject) addOverrides(p *part, overrides []v1alpha1.Override) {
	if len(p.spec.Steps) == 0 || p.spec.Steps[0].Helm == nil {
		return
	}
	p.entry.Overrides = overrides
	if slices.ContainsFunc(overrides, func(o v1alpha1.Override) bool { return o.Version != "" }) {
		// A step's own version would win over an override's.
		helm := p.spec.Steps[0].Helm
		p.entry.Version, helm.Version = helm.Version, ""
	}
}
