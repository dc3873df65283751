package plan_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

const table = `versions: [{version: v2.0.0, kubernetes: ">=1.33 <1.36"}, {version: v3.0.0, kubernetes: ">=1.35 <1.38"}, {version: v1.0.0, kubernetes: ">=1.30 <1.34"}]`

func TestOneAddon(t *testing.T) {
	const badRegion = "facts.fitout.cluster.x-k8s.io/hosted: perhaps"
	for name, c := range map[string]struct {
		addon, entry string
		cluster      shape
		want, says   string
	}{
		"no table":                     {want: "a Deliver"},
		"no table, a pin":              {entry: "version: v9", want: "a Deliver v9"},
		"the first that fits":          {addon: table, cluster: shape{Minor: "1.35"}, want: "a Deliver v2.0.0"},
		"an old minor":                 {addon: table, cluster: shape{Minor: "1.30"}, want: "a Deliver v1.0.0"},
		"nothing fits":                 {addon: table, cluster: shape{Minor: "1.38"}, want: "a Error NoCompatibleVersion", says: "a has no version for Kubernetes 1.38; pin one"},
		"a pin that fits":              {addon: table, entry: "version: v3.0.0", cluster: shape{Minor: "1.35"}, want: "a Deliver v3.0.0"},
		"a pin for another minor":      {addon: table, entry: "version: v1.0.0", want: "a Deliver v1.0.0", says: "not listed for Kubernetes 1.34"},
		"a pin outside the table":      {addon: table, entry: "version: 2.0.0", want: "a Deliver 2.0.0", says: `did you mean "v2.0.0"`},
		"a malformed range":            {addon: "versions: [{version: v1, kubernetes: newest}]", want: "a Error InvalidEntry", says: `versions[0].kubernetes: "newest" is not a range`},
		"an unknown minor":             {addon: table, cluster: shape{Minor: "soon"}, want: "a Error FactUnknown", says: "no version can be chosen"},
		"an unknown minor, a pin":      {addon: table, entry: "version: v1.0.0", cluster: shape{Minor: "soon"}, want: "a Deliver v1.0.0"},
		"an unknown minor, no ranges":  {addon: "versions: [{version: v1}]", cluster: shape{Minor: "soon"}, want: "a Deliver v1"},
		"an override by label":         {entry: "version: v1, overrides: [{selector: {matchLabels: {env: dev}}, version: v2}]", cluster: shape{Labels: "env: dev"}, want: "a Deliver v2"},
		"an override for others":       {entry: "version: v1, overrides: [{clusterNames: [d, other/c], version: v2}]", want: "a Deliver v1"},
		"the later override":           {entry: "overrides: [{clusterNames: [c], version: v2}, {clusterNames: [default/c], version: v3}]", want: "a Deliver v3"},
		"name and label must both fit": {entry: "version: v1, overrides: [{clusterNames: [c], selector: {matchLabels: {env: dev}}, version: v2}]", want: "a Deliver v1"},
		"a skip":                       {addon: `skip: "not on\n  {{ .Cluster.metadata.name }}\n"`, want: "a Skip Skipped", says: "not on c"},
		"white space is no skip":       {addon: `skip: " {{ if .Facts.Ignition }}no{{ end }}\n"`, want: "a Deliver"},
		"a skip comes before versions": {addon: table + ", skip: never", cluster: shape{Minor: "1.20"}, want: "a Skip Skipped", says: "never"},
		"a skip that does not parse":   {addon: `skip: "{{ if }}"`, want: "a Error TemplateFailed", says: "the Addon's skip: line 1"},
		"a skip with a missing key":    {addon: `skip: "{{ .Facts.Nope }}"`, want: "a Error TemplateFailed", says: `no key "Nope"`},
		"failing values":               {entry: `valuesTemplate: '{{ fail "no luck" }}'`, want: "a Error TemplateFailed", says: "the entry's valuesTemplate: line 1: no luck"},
		"a warning sees the values":    {addon: `values: {mtu: 1}, warn: "mtu is {{ .Values.mtu }}"`, entry: "values: {mtu: 2}", want: "a Deliver", says: "mtu is 2"},
		"a failing warning holds none": {addon: `warn: '{{ fail "oops" }}'`, want: "a Deliver", says: "the Addon's warn: line 1: oops"},
		"an unknown fact in skip":      {addon: `skip: "{{ if .Facts.Hosted }}x{{ end }}"`, cluster: shape{Annotations: badRegion}, want: "a Error FactUnknown", says: ".Facts.Hosted is not known"},
		"an unknown fact in values":    {addon: `valuesTemplate: "all: {{ toJson .Facts }}"`, cluster: shape{Annotations: badRegion}, want: "a Error FactUnknown", says: ".Facts.Hosted"},
		"an unknown fact, unread":      {addon: `valuesTemplate: "x: {{ .Facts.KubernetesMinor }}"`, cluster: shape{Annotations: badRegion}, want: "a Deliver"},
		"a CNI and a malformed CIDR":   {addon: "role: cni", cluster: shape{CIDR: "10.1.0.0"}, want: "a Error FactUnknown", says: `"10.1.0.0" is not a CIDR`},
		"inputs that are too large": {addon: `valuesTemplate: "x: {{ len .Cluster.metadata.annotations.big }}"`,
			cluster: shape{Annotations: "big: " + strings.Repeat("x", 70<<10)}, want: "a Error TemplateFailed", says: "the limit is 64 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			p := planFor(t, inputOf(t, c.cluster.String(), fixture.Addon("a", c.addon), fixture.Set("{name: a, "+c.entry+"}")))
			g.Expect(summary(p)).To(Equal(c.want), messages(p))
			g.Expect(messages(p)).To(ContainSubstring(c.says))
			g.Expect(messages(p) == "").To(Equal(c.says == ""), messages(p))
			g.Expect(p.Addons[0].Now != nil).To(Equal(p.Addons[0].Action == plan.Deliver), "a first install goes at once")
		})
	}
}

func TestNextMinor(t *testing.T) {
	for _, c := range []struct {
		minor, entry string
		stuck        bool
	}{{"1.35", "", false}, {"1.37", "", true}, {"1.35", "version: v2.0.0", true}, {"1.34", "version: v2.0.0", false}} {
		p := planFor(t, inputOf(t, shape{Minor: c.minor}.String(), fixture.Addon("a", table), fixture.Set("{name: a, "+c.entry+"}")))
		NewWithT(t).Expect(stuck(p)).To(Equal(c.stuck), "%+v", c)
	}
}

func TestOnlyWhatTemplatesReadIsRecorded(t *testing.T) {
	p := planFor(t, inputOf(t, shape{Labels: "env: dev, team: x"}.String(), fixture.Set("{name: a}"),
		fixture.Addon("a", `skip: "{{ .Facts.Region }}", valuesTemplate: "env: {{ .Cluster.metadata.labels.env }}"`)))
	NewWithT(t).Expect(p.Addons[0].Target.Inputs).To(Equal(`{"Cluster":{"metadata":{"labels":{"env":"dev"}}}}`))
}

func TestSeveralAddons(t *testing.T) {
	second := func(entries string) string {
		return fixture.Own("AddonSet", "second", "clusters: {selector: {}}, addons: ["+entries+"]")
	}
	for name, c := range map[string]struct{ a, b, c, more, want, says string }{
		"by name":              {want: "a Deliver; b Deliver; c Deliver"},
		"dependencies first":   {a: "dependsOn: [b]", b: "dependsOn: [cni]", c: "role: cni", want: "c Deliver; b Deliver; a Deliver"},
		"an absent dependency": {a: "dependsOn: [ccm]", want: "a Deliver; b Deliver; c Deliver"},
		"its own role":         {a: "role: cni, dependsOn: [cni]", want: "a Deliver; b Deliver; c Deliver"},
		"itself":               {a: "dependsOn: [a]", want: "a Error DependencyCycle; b Deliver; c Deliver", says: "a -> a"},
		"a cycle": {a: "dependsOn: [cni]", b: "role: cni, dependsOn: [a]",
			want: "b Error DependencyCycle; a Error DependencyCycle; c Deliver", says: "a -> b -> a"},
		"a cycle through a skip": {a: "dependsOn: [b]", b: "dependsOn: [a], skip: unwanted", want: "a Deliver; b Skip Skipped; c Deliver"},
		"one role twice": {a: "role: cni", c: "role: cni",
			want: "a Error Conflict; b Deliver; c Error Conflict", says: "a (AddonSet default/set) and c (AddonSet default/set) both have the role cni"},
		"one role, one skipped":  {a: "role: cni, skip: unwanted", c: "role: cni", want: "a Skip Skipped; b Deliver; c Deliver"},
		"two sets":               {more: second("{name: b}"), want: "a Deliver; b Error Conflict; c Deliver", says: "AddonSets default/second and default/set both give b"},
		"two sets, both skipped": {b: "skip: unwanted", more: second("{name: b}"), want: "a Deliver; b Skip Skipped; c Deliver"},
		"an unknown name":        {more: second("{name: calcio}"), want: "a Deliver; b Deliver; c Deliver; calcio Error InvalidEntry", says: `did you mean "calico"`},
	} {
		t.Run(name, func(t *testing.T) {
			p := planFor(t, inputOf(t, fixture.Set("{name: c}, {name: a}, {name: b}"), fixture.Addon("a", c.a), fixture.Addon("b", c.b), fixture.Addon("c", c.c), c.more))
			g := NewWithT(t)
			g.Expect(summary(p)).To(Equal(c.want), messages(p))
			g.Expect(messages(p)).To(ContainSubstring(c.says))
		})
	}
}
