package fleet

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

var secretLookup = regexp.MustCompile(`\(lookup "v1" "Secret" "kube-system" \$name\)`)

// installed renders a Bundle's chart and runs its kustomization on that, as Fleet 0.16's agent does.
func installed(t *testing.T, delivery Delivery, release render.Release, stored []byte) []string {
	t.Helper()
	g, files, chart := NewWithT(t), filesOf(t, delivery.Object), map[string]string{}
	for name, text := range files {
		if name, ok := strings.CutPrefix(name, "chart/"); ok {
			chart[name] = text
		}
	}
	const helper = "templates/fitout/_replace.tpl"
	chart[helper] = secretLookup.ReplaceAllLiteralString(chart[helper], `(dict "data" (dict "documents" "`+base64.StdEncoding.EncodeToString(stored)+`"))`)
	values, _ := manifest.MarshalYAML(release.Chart.Values)
	result, err := engine.Local().Helm(t.Context(), render.HelmRequest{
		Archive: sourcetest.Package(t, release.Chart.Name, "1.0.0", chart), Release: release.Name, Namespace: release.Namespace, Kubernetes: "1.34.3", Values: values,
	})
	g.Expect(err).To(Succeed())
	printed := slices.Concat(result.Manifests, result.Hooks)
	if text, ok := files["kustomization.yaml"]; ok {
		printed, err = engine.Local().Kustomize(t.Context(), map[string]string{"kustomization.yaml": text + "resources: [all.yaml]", "all.yaml": string(printed)})
		g.Expect(err).To(Succeed())
	}
	objects, err := manifest.Parse(printed)
	g.Expect(err).To(Succeed())
	return seq.Map(objects, func(o manifest.Object) string { return essence(o.JSON) })
}

var immaterial = regexp.MustCompile(`"fitout.cluster.x-k8s.io/created-for":"a",?|"annotations":(null|\{\}|\{"fitout.cluster.x-k8s.io/created-for":"a"\}),`)

func essence(object []byte) string {
	return strings.ReplaceAll(immaterial.ReplaceAllString(string(object), ""), ",}", "}")
}

func shown(release render.Release) []string {
	objects := seq.Filter(slices.Concat(release.Objects, release.Hooks), func(o render.Object) bool { return !o.InCRDs })
	return seq.Map(objects, func(o render.Object) string { return essence(o.JSON) })
}

func deliveryOf(t *testing.T, sources render.Sources, direct bool, documents ...string) (Delivery, render.Release) {
	t.Helper()
	d, releases := fixture.Rendered(t, sources, documents...)
	release := releases[0]
	release.Direct = direct
	delivery, err := NewBuilder().Build(Request{Revision: d.Revision, Target: d.Target, HelmKind: KindHelmOp}, release)
	NewWithT(t).Expect(err).To(Succeed())
	return delivery, release
}

func TestTheAgentInstallsAPatchedChartAsItIsShown(t *testing.T) {
	object := func(name, annotations string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", annotations: {" + annotations + "} }\nlist: [first]\n"
	}
	const hook = "helm.sh/hook: pre-install"
	const patches = `patches: [{target: {namespace: apps}, patch: "[{op: add, path: /list/-, value: once}]"}, {optional: true, patch: "{kind: ConfigMap, metadata: {name: gone}, $patch: delete}"}]`
	packed := string(sourcetest.Package(t, "sub", "1.0.0", map[string]string{"templates/hook.yaml": object(`"{{ .Chart.Name }}"`, hook)}))
	for name, files := range map[string]map[string]string{
		"plain objects": {"templates/a.yaml": object("a", "") + "---\n" + object("gone", "")},
		"hooks":         {"templates/a.yaml": "  ---\n" + object("a", "") + "--- # b\n" + object("b", hook) + "---\n" + object("gone", hook), "templates/empty.yaml": ""},
		"a checksum of a hook": {
			"templates/a.yaml": object("a", `sum: {{ include (print .Template.BasePath "/in/b.yaml") (dict "a" 1) | sha256sum | quote }} `), "templates/in/b.yaml": object("b", hook),
		},
		"a hook with an object's name": {"templates/a.yaml": object("a", "") + "---\n" + object("a", hook)},
		"a list and an odd file name":  {"templates/a.yaml": "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, list: []}]", "read me": ""},
		"a hook with a Secret's value": {"templates/a.yaml": object("a", hook+", token: {{ .Values.token }} "), "templates/b.yaml": object("b", "")},
		"a repeated key":               {"templates/a.yaml": object("a", "app: a, app: b")},
		"a number as a key":            {"templates/a.yaml": object("a", "") + "data: {53: dns}"},
		"a date without quotes":        {"templates/a.yaml": object("a", "") + "data: {since: 2020-01-01}"},
		"yes for true":                 {"templates/a.yaml": object("a", "") + "immutable: yes"},
		"a subchart with two aliases": {
			"charts/sub-1.0.0.tgz": packed, "templates/a.yaml": object("a", ""),
			"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, alias: one}, {name: sub, version: 1.0.0, alias: two}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			delivery, release := deliveryOf(t, fixture.Mirror(t, fixture.Chart{Name: "app", Files: files}), false, fixture.Set("{name: a, valuesFrom: [{secret: values}], "+patches+"}"),
				fixture.Addon("a", "namespace: apps, steps: ["+inRepository+"]"), fixture.Secret("values", `values.yaml: "token: `+secretMarker+`"`))
			g.Expect(shown(release)).To(HaveEach(ContainSubstring(`"once"]`)))
			g.Expect(installed(t, delivery, release, delivery.Patched)).To(ConsistOf(shown(release)))
			g.Expect(filesOf(t, delivery.Object)).NotTo(ContainElement(ContainSubstring(secretMarker)))
		})
	}
}

func TestAChartThatNoPatchMatchesStaysReferenced(t *testing.T) {
	delivery := mustBuild(t, inRepository, `patches: [{optional: true, target: {kind: Job}, patch: "[]"}]`, nil)
	NewWithT(t).Expect(delivery.Object.Kind).To(BeEquivalentTo(KindHelmOp))
}

func TestRealChartsArePatchedAndKeepWhatTheyGenerated(t *testing.T) {
	folder := testdata.Path(t, "platforms", "upstream")
	for chart, c := range map[string]struct {
		version, values string
		generates       bool
	}{
		"cilium":                       {"1.19.6", "", true},
		"aws-load-balancer-controller": {"3.5.0", "clusterName: c", true},
		"ingress-nginx":                {"4.15.1", "", false},
		"cert-manager":                 {"v1.21.1", "", false},
	} {
		t.Run(chart, func(t *testing.T) {
			g := NewWithT(t)
			delivery, release := deliveryOf(t, fixture.Folder(t, folder), true,
				fixture.Set(`{name: a, patches: [{target: {kind: "Job|DaemonSet|Deployment|Secret"}, patch: "{kind: Any, metadata: {name: any, labels: {patched: here}}}"}]}`),
				fixture.Addon("a", "bootstrap: true, values: {"+c.values+`}, steps: [{name: s, helm: {repo: "https://example.com", chart: `+chart+", version: "+c.version+"}}]"))
			g.Expect(release.Generates()).To(Equal(c.generates))
			g.Expect(release.Chart.Edits.Patches).NotTo(BeEmpty(), "kustomize can take it")
			stored, err := GeneratedDocuments("a", release)
			g.Expect(err).To(Succeed())
			g.Expect(installed(t, delivery, release, stored)).To(ConsistOf(shown(release)))
		})
	}
}

func TestEachClusterGeneratesItsOwnAndAnInterruptedInstallKeepsThem(t *testing.T) {
	g := NewWithT(t)
	mirror := fixture.Mirror(t, fixture.Chart{Name: "app", Files: map[string]string{
		"templates/key.yaml": fixture.Secret("key", "a: {{ randAlpha 20 }} "), "templates/time.yaml": fixture.ConfigMap("time", `a: "{{ now | date "2006" }}"`),
		"templates/plain.yaml": fixture.ConfigMap("plain", ""),
	}})
	d, _ := fixture.Rendered(t, mirror, fixture.Set("{name: a}"), fixture.Addon("a", "bootstrap: true, steps: ["+inRepository+"]"))
	renderer := render.New(engine.Local(), mirror)
	secretOf := func(release render.Release) string { return essence(release.Objects[0].JSON) }
	one, err := renderer.Addon(t.Context(), d.Revision, render.ForOne(d.Target, "one"))
	g.Expect(err).To(Succeed())
	two, err := renderer.Addon(t.Context(), d.Revision, render.ForOne(d.Target, "two"))
	g.Expect(err).To(Succeed())
	g.Expect(secretOf(one[0])).NotTo(Equal(secretOf(two[0])))

	stored, err := GeneratedDocuments("a", one[0])
	g.Expect(err).To(Succeed())
	g.Expect(string(stored)).To(And(ContainSubstring("time"), Not(ContainSubstring("plain"))))
	resumed, err := WithGenerated(two[0], stored)
	g.Expect(err).To(Succeed())
	g.Expect(secretOf(resumed)).To(MatchRegexp(regexp.MustCompile(`[A-Za-z]{20}`).FindString(secretOf(one[0]))))
}
