package convert

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// namespaces lists where the profile needs a set, and names the known clusters that no set will reach.
// givers are the profiles whose clusters get it.
func (p *profile) namespaces(givers []*profile, clusters []*clusterv1.Cluster) []string {
	known := knownClusters(givers, clusters)
	selects := slices.ContainsFunc(givers, func(giver *profile) bool { return !isEmpty(giver.spec.ClusterSelector) })
	var namespaces []string
	for _, key := range known {
		if key.Kind == clusterv1.ClusterKind && key.Namespace != "" {
			namespaces = withAll(namespaces, key.Namespace)
		}
	}
	switch {
	case p.key.Kind == kindProfile:
		namespaces = []string{p.key.Namespace}
	case len(p.options.Namespaces) > 0:
		namespaces = withAll(nil, p.options.Namespaces...)
	case selects:
		namespaces = withAll(namespaces, seq.Map(clusters, func(c *clusterv1.Cluster) string { return c.Namespace })...)
		if len(namespaces) == 0 {
			namespaces = []string{metav1.NamespaceDefault}
		}
	}
	namespaces = seq.Filter(namespaces, func(namespace string) bool { return len(rulesIn(namespace, givers)) > 0 })
	slices.Sort(namespaces)
	p.reportUnreached(known, namespaces)
	if len(namespaces) == 0 && !p.abandoned {
		p.abandon("it selects no Cluster, as an empty spec.clusterSelector matches none in Sveltos; give it a label")
	} else if selects && p.key.Kind == kindClusterProfile {
		p.tell("it selects in every namespace and an AddonSet in its own, so it now reaches only %s; for others, add their Clusters to the input or give --namespace", strings.Join(namespaces, ", "))
	}
	return namespaces
}

// knownClusters are those that the profiles name, have matched, or would match in the input.
func knownClusters(givers []*profile, clusters []*clusterv1.Cluster) []input.Key {
	known := matchingClusters(givers[0].object)
	for _, giver := range givers {
		for _, ref := range giver.spec.ClusterRefs {
			known = append(known, input.Key{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name})
		}
		selector, err := metav1.LabelSelectorAsSelector(giver.spec.ClusterSelector)
		for _, c := range clusters {
			if err == nil && !selector.Empty() && selector.Matches(labels.Set(c.Labels)) && (giver.key.Kind == kindClusterProfile || giver.key.Namespace == c.Namespace) {
				known = append(known, input.Key{Kind: clusterv1.ClusterKind, Namespace: c.Namespace, Name: c.Name})
			}
		}
	}
	return withAll(nil, known...)
}

func (p *profile) reportUnreached(known []input.Key, namespaces []string) {
	var foreign, elsewhere []string
	for _, key := range known {
		if key.Kind != clusterv1.ClusterKind {
			foreign = append(foreign, key.String())
		} else if !slices.Contains(namespaces, key.Namespace) {
			elsewhere = append(elsewhere, key.String())
		}
	}
	if len(foreign) > 0 {
		p.leaveOut("%s is left out: fitout serves only Cluster API's Clusters; keep a profile for the others", words.Some(foreign))
	}
	if len(elsewhere) > 0 {
		p.leaveOut("%s is left out: no AddonSet reaches it; convert its dependents too, and give its namespace with --namespace", words.Some(elsewhere))
	}
}

// rulesIn returns the rules of which a cluster of the namespace must meet one.
func rulesIn(namespace string, givers []*profile) []rule {
	var rules []rule
	var names []string
	for _, giver := range givers {
		if selector := giver.spec.ClusterSelector; !isEmpty(selector) {
			rules = append(rules, rule{conditions: expressionsOf(selector), selection: v1alpha1.ClusterSelection{Selector: selector}})
		}
		for _, ref := range giver.spec.ClusterRefs {
			if ref.Kind == clusterv1.ClusterKind && ref.Namespace == namespace {
				names = withAll(names, ref.Name)
			}
		}
	}
	if names != nil {
		rules = append(rules, named(names))
	}
	return rules
}

func (p *profile) selectClusters(givers []*profile) {
	rules := rulesIn(p.key.Namespace, givers)
	selection, exact := envelope(rules)
	p.set.Clusters, p.narrowed = selection, !exact
	if len(givers) > 1 && asJSON(selection.Selector) != asJSON(p.spec.ClusterSelector) {
		p.tell("it also goes to the clusters of the profiles that depend on it, as Sveltos does unless --auto-deploy-dependencies is off")
	}
	if exact {
		return
	}
	for i := range p.parts {
		p.parts[i].spec.Skip = skipIf(call("not", joined("or", withAll(nil, seq.Map(rules, rule.template)...), "")), "the cluster is not among this add-on's targets")
	}
	p.tell("no one selector says which clusters get it, so the AddonSet selects more and the Addon's skip leaves those out; a skip never uninstalls, and a label of their own is simpler")
}
