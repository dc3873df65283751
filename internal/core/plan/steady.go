package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// laterFacts came after the first release. A template that takes .Facts whole gets one only if it also names it,
// or a new fact would change its target.
var laterFacts = []string{
	"Encapsulation", "KubeletDir", "OpenShift", "KubeProxy", "DirectAPI", "MetricsServer", "IdentitySecret", "Datacenters", "VSphereDrivers",
	"CloudProvider", "NodeCIDRs", "NodeFiles", "CopiedSecret", "BareMetal",
}

func laterFactsIn(template string) []string {
	return seq.Filter(laterFacts, func(name string) bool {
		return strings.Contains(template, "."+name) || strings.Contains(template, `"`+name+`"`) || strings.Contains(template, "`"+name+"`")
	})
}

// forTemplate returns the view for a template whose inputs are not recorded. A later fact that it does not name cannot hold it.
func forTemplate(view cluster.View, template string) cluster.View {
	named := laterFactsIn(template)
	view.Unknown = maps.Clone(view.Unknown)
	for _, name := range laterFacts {
		if !slices.Contains(named, name) {
			delete(view.Unknown, "Facts."+name)
		}
	}
	return view
}

// steady returns the view that a target's inputs come from: without what would change a running add-on unasked.
func steady(view cluster.View, rev *revision.Revision, used reads, recorded *v1alpha1.Assignment) cluster.View {
	facts, _ := view.Data["Facts"].(map[string]any)
	facts, view.Data, view.Unknown = maps.Clone(facts), maps.Clone(view.Data), maps.Clone(view.Unknown)
	if facts == nil {
		return view
	}
	view.Data["Facts"] = facts
	if recorded != nil && recorded.Hash == "" && len(recorded.Releases) > 0 {
		keepRecorded(facts, view, rev, recorded)
	}
	for _, name := range laterFacts {
		if !slices.Contains(used.named, name) {
			delete(facts, name)
			delete(view.Unknown, "Facts."+name)
		}
	}
	return view
}

// keepRecorded puts back the facts that a running add-on does not follow unless the Cluster is annotated with them.
func keepRecorded(facts map[string]any, view cluster.View, rev *revision.Revision, recorded *v1alpha1.Assignment) {
	found := func(fact string) bool {
		_, annotated := view.Cluster.Annotations[cluster.AnnotationFor(fact)]
		return !annotated
	}
	was := func() (inputs struct{ Facts cluster.Facts }) {
		_ = json.Unmarshal([]byte(recorded.Inputs), &inputs) // no inputs are no facts
		return inputs
	}
	// Pods lose each other while a network changes its tunnels.
	if rev.Addon.Role == v1alpha1.RoleCNI && found("Encapsulation") {
		facts["Encapsulation"] = was().Facts.Encapsulation
	}
	// A template that ran with all the facts of its day may mention a later one by chance.
	var inputs struct{ Facts map[string]json.RawMessage }
	_ = json.Unmarshal([]byte(recorded.Inputs), &inputs)
	if inputs.Facts["NodePools"] != nil && revision.Base(rev.Name) == revision.Base(recorded.Revision) {
		for _, name := range seq.Filter(laterFacts, func(name string) bool { return inputs.Facts[name] == nil }) {
			delete(facts, name)
			delete(view.Unknown, "Facts."+name)
		}
	}
	// The first release took all to be open on OpenStack, and upgrading it must change no target.
	if view.Facts.Infrastructure == "openstack" && found("CNIIngressRules") && revision.Base(rev.Name) == revision.Base(recorded.Revision) {
		if rules := was().Facts.CNIIngressRules; len(rules) == 1 && rules[0].Protocol == cluster.AnyProtocol {
			facts["CNIIngressRules"] = []any{map[string]any{"Protocol": rules[0].Protocol, "FromPort": rules[0].FromPort, "ToPort": rules[0].ToPort}}
		}
	}
}

// guesses returns a lost record as it is, and then with each value that keepRecorded may have kept in it.
func guesses(lost v1alpha1.Assignment) []v1alpha1.Assignment {
	all := []v1alpha1.Assignment{lost}
	for _, facts := range []string{`"Encapsulation":""`, `"Encapsulation":"ipip"`, `"Encapsulation":"vxlan"`, `"CNIIngressRules":[{"Protocol":"all","ToPort":65535}]`} {
		lost.Hash, lost.Inputs = "", `{"Facts":{`+facts+`}}`
		all = append(all, lost)
	}
	if lost = all[0]; lost.Version != "" {
		lost.StepsFrom = addMinors(lost.Version, -1) // it may be a step on the way to a later one
		all = append(all, lost)
	}
	return all
}
