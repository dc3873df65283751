package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func ofClass(name, namespace string) shape {
	return shape{Name: name, Labels: "env: dev", Spec: "topology: {version: v1.34.0, classRef: {name: aws, namespace: " + namespace + "}}"}
}

func TestReach(t *testing.T) {
	const (
		class      = "classes: [{name: aws}]"
		withSecret = "{name: olm, valuesFrom: [{secret: s}]}"
	)
	tenant := ofClass("team/c", "platform")
	for name, c := range map[string]struct {
		clusters, entry string
		cluster         shape
		miss            string
		faulty          bool
	}{
		"an empty selector, own namespace":   {clusters: "selector: {}", cluster: shape{Name: "platform/c"}},
		"an empty selector, other namespace": {clusters: "selector: {}", cluster: tenant, miss: "only through classes in its own (platform)"},
		"own class, other namespace":         {clusters: class, cluster: tenant},
		"a namesake of the class":            {clusters: class, cluster: ofClass("team/c", "team"), miss: "class is team/aws, and the set wants platform/aws"},
		"no class":                           {clusters: class, cluster: shape{Name: "platform/c"}, miss: "has no ClusterClass"},
		"someone else's class, own namespace": {
			clusters: "classes: [{name: aws, namespace: vendor}]", cluster: ofClass("platform/c", "vendor")},
		"someone else's class, other namespace": {
			clusters: "classes: [{name: aws}, {name: aws, namespace: vendor}], namespaceSelector: {}", cluster: ofClass("team/c", "vendor"), miss: "only through classes in its own"},
		"class and selector":          {clusters: class + ", selector: {matchLabels: {env: dev}}", cluster: tenant},
		"class but not selector":      {clusters: class + ", selector: {matchLabels: {env: prod}}", cluster: tenant, miss: "wants env=prod, and the cluster has env=dev"},
		"a missing label":             {clusters: class + ", selector: {matchLabels: {cni: x}}", cluster: tenant, miss: "has no label cni"},
		"a namespace's label":         {clusters: class + ", namespaceSelector: {matchLabels: {tier: gold}}", cluster: tenant},
		"a namespace's name":          {clusters: class + ", namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: team}}", cluster: tenant},
		"another namespace's label":   {clusters: class + ", namespaceSelector: {matchLabels: {tier: tin}}", cluster: tenant, miss: "namespace team has tier=gold"},
		"own namespace always counts": {clusters: class + ", namespaceSelector: {matchLabels: {tier: tin}}", cluster: ofClass("platform/c", "platform")},
		"a Secret, own namespace":     {clusters: class, entry: withSecret, cluster: ofClass("platform/c", "platform")},
		"a Secret in valuesFrom":      {clusters: class, entry: withSecret, cluster: tenant, miss: "uses a Secret", faulty: true},
		"a Secret as manifests":       {clusters: class, entry: "{name: manifests}", cluster: tenant, miss: "uses a Secret", faulty: true},
		"a Secret for a chart":        {clusters: class, entry: "{name: chart}", cluster: tenant, miss: "uses a Secret", faulty: true},
		"a Secret for a URL":          {clusters: class, entry: "{name: url}", cluster: tenant, miss: "uses a Secret", faulty: true},
		"a Secret, and consent":       {clusters: class + ", namespaceSelector: {}", entry: withSecret, cluster: tenant},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			in := inputOf(t, c.cluster.String(),
				fixture.Own("AddonSet", "platform/set", "clusters: {"+c.clusters+"}, addons: ["+c.entry+"]"),
				fixture.Object("v1", "Namespace", "team", "labels: {tier: gold}", ""),
				fixture.Addon("platform/manifests", "steps: [{name: s, manifests: [{secret: s}]}]"),
				fixture.Addon("platform/chart", `steps: [{name: s, helm: {repo: "https://example.com", chart: c, secret: s}}]`),
				fixture.Addon("platform/url", `steps: [{name: s, manifests: [{url: "https://example.com/a", credentials: s}]}]`))
			got := plan.Match(in.Sets[0].AddonSet, in.Sets[0].UsesSecrets, in.View.Cluster, in.NamespaceLabels)
			g.Expect(got.Selected).To(Equal(c.miss == ""), got.Reason)
			g.Expect(got.Reason).To(ContainSubstring(c.miss))
			g.Expect(got.Faulty).To(Equal(c.faulty))
			if c.miss != "" {
				g.Expect(planFor(t, in)).To(Equal(plan.Plan{Addons: []plan.Decision{}, Misses: []plan.Miss{{Set: "platform/set", Reason: got.Reason}}}))
			}
		})
	}
}

func TestASetReadsOnlyItsOwnNamespace(t *testing.T) {
	p := planFor(t, inputOf(t, fixture.Set("{name: a}, {name: olm, valuesFrom: [{secret: s}]}, {name: calico, valuesFrom: [{configMap: m}]}"),
		fixture.Addon("other/a", ""), fixture.Secret("other/s", "values.yaml: ''"), fixture.ConfigMap("other/m", "values.yaml: ''")))
	g := NewWithT(t)
	g.Expect(summary(p)).To(Equal("a Error InvalidEntry; calico Error InvalidEntry; olm Deliver v0.46.0"))
	g.Expect(p.Addon("olm").Revision.SecretData()).To(BeEmpty(), "files get a stand-in, and not the other namespace's Secret")
	g.Expect(messages(p)).To(And(ContainSubstring("no Addon default/a"), ContainSubstring("ConfigMap default/m does not exist")))
}

var malformed = metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "env", Operator: "Like"}}}

func TestAMalformedSelectorIsNoRemoval(t *testing.T) {
	g := NewWithT(t)
	documents := []string{fixture.Set("{name: a, removalPolicy: Uninstall}"), fixture.Addon("a", "")}
	h := running(t, documents...)
	before := h.record
	in := inputOf(t, documents...)
	in.Sets[0].Spec.Clusters.Selector = &malformed
	g.Expect(summary(h.passWith(in))).To(Equal("a Error InvalidEntry"))
	g.Expect(h.record).To(Equal(before))
	g.Expect(h.queued).To(BeEmpty())
	g.Expect(plan.Validate(in.Sets[0].AddonSet)).To(MatchError(ContainSubstring("spec.clusters.selector is invalid")))

	waves := &v1alpha1.AddonSet{Spec: v1alpha1.AddonSetSpec{Rollout: &v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}, {Selector: malformed}}}}}
	g.Expect(plan.Validate(waves)).To(MatchError(ContainSubstring("rollout.waves[1].selector")))
}

func TestAMalformedOverrideEndsNoPause(t *testing.T) {
	documents := []string{fixture.Set("{name: a, overrides: [{selector: {}, version: '1'}, {clusterNames: [c], paused: true}]}"), fixture.Addon("a", "")}
	h := running(t, documents...)
	in := inputOf(t, documents...)
	in.Sets[0].Spec.Addons[0].Overrides[0].Selector = &malformed
	g := NewWithT(t)
	g.Expect(messages(h.passWith(in))).To(ContainSubstring("overrides[0].selector is invalid"))
	g.Expect(h.record.Addons[0].Paused).To(BeTrue())
}
