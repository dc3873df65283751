package render_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

var probeCRD = fixture.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "probes.watch.io", "",
	"spec: {group: watch.io, names: {kind: Probe}, versions: [{name: v1, served: true}, {name: v0, served: false}]}")

func askingStep(options string) string {
	return `{name: chart, helm: {repo: "https://charts.example.com", chart: asks, version: 1.0.0, ` + options + `}}`
}

// asking is a chart with the ConfigMap "always" and these templates.
func asking(t *testing.T, templates ...string) render.Sources {
	files := map[string]string{"templates/a.yaml": fixture.ConfigMap("always", "")}
	for i, text := range templates {
		files[fmt.Sprintf("templates/t%d.yaml", i)] = text
	}
	return fixture.Mirror(t, fixture.Chart{Name: "asks", Files: files})
}

func has(api string) string { return `(.Capabilities.APIVersions.Has "` + api + `")` }

func when(condition, name string) string {
	return "{{ if " + condition + " }}\n" + fixture.ConfigMap(name, "") + "{{ end }}"
}

func needs(condition string) string {
	return "{{ if not " + condition + ` }}{{ fail "it is missing" }}{{ end }}` + "\n"
}

func objectNames(releases []render.Release) string {
	return strings.Join(seq.Map(releases[len(releases)-1].Objects, func(o render.Object) string { return o.Name }), " ")
}

func TestAChartAsksOffline(t *testing.T) {
	const secret, mistake = `(lookup "v1" "Secret" "x" "s")`, `{{ fail "a mistake" }}`
	for name, c := range map[string]struct {
		templates                  []string
		options, before, dependsOn string
		objects, warning, failure  string
	}{
		"a built-in kind":            {templates: []string{when(has("policy/v1/PodDisruptionBudget"), "b")}, objects: "always b"},
		"a removed API":              {templates: []string{when(has("policy/v1beta1"), "b")}, objects: "always"},
		"a removed API is needed":    {templates: []string{needs(has("policy/v1beta1"))}, failure: "it is missing"},
		"an optional API is needed":  {templates: []string{needs(has("resource.k8s.io/v1beta2"))}, objects: "always", warning: "fails without resource.k8s.io/v1beta2"},
		"an unknown API":             {templates: []string{when(has("watch.io/v1"), "b")}, objects: "always", warning: "previewed without watch.io/v1"},
		"an earlier step's kind":     {templates: []string{when(has("watch.io/v1/Probe"), "b")}, before: fixture.Step("defs", probeCRD) + ",", objects: "always b"},
		"a version that is unserved": {templates: []string{when(has("watch.io/v0"), "b")}, before: fixture.Step("defs", probeCRD) + ",", objects: "always", warning: "watch.io/v0"},
		"a dependency's dependency":  {templates: []string{when(has("watch.io/v1"), "b")}, dependsOn: "middle", objects: "always b"},
		"a search of the list":       {templates: []string{when(`has "watch.io/v1" .Capabilities.APIVersions`, "b")}, dependsOn: "defs", objects: "always b"},
		"a search fails":             {templates: []string{needs(`(has "watch.io/v1" .Capabilities.APIVersions)`)}, objects: "always", warning: "could not be previewed"},
		"apiVersions":                {templates: []string{when(has("watch.io/v1"), "b")}, options: "apiVersions: [watch.io/v1/Probe]", objects: "always b"},
		"in a copy":                  {templates: []string{"{{ with deepCopy $ }}" + needs(has("a.io/v1")) + "{{ end }}"}, objects: "always", warning: "fails without a.io/v1"},
		"two APIs are needed": {
			templates: []string{needs("(and "+has("a.io/v1")+" "+has("b.io/v1")+")") + when(has("a.io/v1"), "b")}, objects: "always b", warning: "fails without a.io/v1, b.io/v1"},
		"a mistake after an API":        {templates: []string{needs(has("a.io/v1")) + mistake}, failure: "a mistake"},
		"an API that was not the fault": {templates: []string{"{{ if " + has("a.io/v1") + `}}{{ fail "other" }}{{ end }}` + "\n" + mistake}, failure: "a mistake"},
		"a lookup finds nothing":        {templates: []string{when(secret, "b")}, objects: "always", warning: "lookup of Secret x/s could not be previewed"},
		"a lookup is needed": {
			templates: []string{`{{ include "name" . }}`, `{{ define "name" }}` + fixture.ConfigMap("b", "") + "{{ end }}{{ " + secret + ".data.key }}"},
			objects:   "always b", warning: "t1.yaml"},
		"a lookup leaves a hole":    {templates: []string{fixture.ConfigMap("{{ "+secret+".name }} ", "")}, objects: "always", warning: "t0.yaml: line"},
		"a hole beside a lookup":    {templates: []string{when(secret, "b"), fixture.ConfigMap("{{ .Values.name }} ", ""), when(secret, "c")}, failure: "no metadata.name"},
		"a mistake beside a lookup": {templates: []string{mistake, when(secret, "b")}, failure: "a mistake"},
		"a patch is needed":         {templates: []string{needs(`(semverCompare ">=1.34.2" .Capabilities.KubeVersion.Version)`)}, objects: "always", warning: "could not be previewed"},
		"a minor is needed":         {templates: []string{needs(`(semverCompare ">=1.35" .Capabilities.KubeVersion.Version)`)}, failure: "it is missing"},
		"the patch is printed":      {templates: []string{fixture.ConfigMap("b", "v: {{ .Capabilities.KubeVersion.Version }} ")}, objects: "always b", warning: "patch version is not known"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			result := fixture.Preview(t, asking(t, c.templates...), fixture.Set("{name: app}, {name: middle}, {name: defs}"),
				fixture.Addon("app", "dependsOn: ["+c.dependsOn+"], steps: ["+c.before+askingStep(c.options)+"]"),
				fixture.Addon("middle", "dependsOn: [defs]"),
				fixture.Addon("defs", "steps: ["+fixture.Step("main", strings.Replace(probeCRD, "probes", "others", 1))+"]"))
			d := result.Plan.Addon("app")
			if c.failure != "" {
				g.Expect(d.Message).To(ContainSubstring(c.failure))
				return
			}
			g.Expect(d.Action).To(Equal(plan.Deliver), d.Message)
			g.Expect(objectNames(result.Releases["app"])).To(Equal(c.objects))
			if c.warning == "" {
				g.Expect(d.Warnings).To(BeEmpty())
			} else {
				g.Expect(d.Warnings).To(ContainElement(ContainSubstring(c.warning)))
			}
		})
	}
}

func TestAPatchMayNeedWhatTheClusterAnswers(t *testing.T) {
	const patch = `patches: [{target: {name: b}, patch: '[{"op": "add", "path": "/data/x", "value": "y"}]'}]`
	for _, condition := range []string{has("watch.io/v1"), `lookup "v1" "ConfigMap" "x" "c"`} {
		result := fixture.Preview(t, asking(t, when(condition, "b")), fixture.Set("{name: app, "+patch+"}, {name: defs}"),
			fixture.Addon("app", "dependsOn: [defs], steps: ["+askingStep("")+"]"), fixture.Addon("defs", "steps: ["+fixture.Step("main", probeCRD)+"]"))
		NewWithT(t).Expect(result.Plan.Addon("app").Message).To(BeEmpty())
	}
}

func TestAHookWithoutANameHidesNoOther(t *testing.T) {
	hook := func(name string) string {
		return "---\n{apiVersion: batch/v1, kind: Job, metadata: {" + name + "annotations: {helm.sh/hook: pre-install}}}\n"
	}
	_, releases := fixture.Rendered(t, asking(t, hook("generateName: made-, ")+hook("")+hook("name: named, ")), fixture.Set("{name: app}"), fixture.Addon("app", "steps: ["+askingStep("")+"]"))
	NewWithT(t).Expect(releases[0].Hooks).To(ConsistOf(HaveField("Name", "made-"), HaveField("Name", "named")))
}

func TestAWarningHoldsNoSecretValue(t *testing.T) {
	d, _ := fixture.Rendered(t, asking(t, `{{ if not (lookup "v1" "Secret" "x" .Values.token) }}{{ fail .Values.token }}{{ end }}`),
		fixture.Set("{name: app, valuesFrom: [{secret: s}]}"), fixture.Secret("s", `values.yaml: "token: open-sesame"`), fixture.Addon("app", "steps: ["+askingStep("")+"]"))
	NewWithT(t).Expect(d.Warnings).To(And(HaveLen(2), HaveEach(And(ContainSubstring(render.Mask), Not(ContainSubstring("sesame"))))))
}

func TestCiliumWithAServiceMonitor(t *testing.T) {
	sources := fixture.Folder(t, testdata.Path(t, "platforms", "upstream"))
	cilium := func(values string) []string {
		return []string{fixture.Set("{name: net, values: {prometheus: {enabled: true, serviceMonitor: {enabled: true}}, " + values + "}}"),
			fixture.Addon("net", `steps: [{name: chart, helm: {repo: "https://helm.cilium.io", chart: cilium, version: 1.20.0}}]`)}
	}
	g := NewWithT(t)
	d, releases := fixture.Rendered(t, sources, cilium("")...)
	g.Expect(d.Warnings).To(ContainElement(ContainSubstring("fails without monitoring.coreos.com/v1")))
	g.Expect(releases[0].Objects).To(ContainElements(HaveField("Kind", "ServiceMonitor"), HaveField("Kind", "DaemonSet")))
	// Its lookups of certificates excuse no mistake in the values.
	mistaken := fixture.Preview(t, sources, cilium("hubble: {ui: {enabled: true}}")...)
	g.Expect(mistaken.Plan.Addons[0].Message).To(ContainSubstring("Hubble UI requires"))
}

// liveCluster has one object of each name, which names the next.
type liveCluster struct {
	err  error
	read []string
}

func (c *liveCluster) Serves(context.Context) (string, []string, error) {
	if c.err != nil {
		return "", nil, c.err
	}
	return "v1.34.9-eks-1", []string{"live.io/v1", "v1"}, nil
}

func (c *liveCluster) GetAll(_ context.Context, refs []inventory.Ref) ([]*unstructured.Unstructured, error) {
	return seq.Map(refs, func(ref inventory.Ref) *unstructured.Unstructured {
		c.read = append(c.read, ref.Describe())
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": ref.Kind, "next": ref.Name + "n"}}
	}), nil
}

func TestAChartAsksLive(t *testing.T) {
	sources := asking(t, when(has("live.io/v1"), "served"), when(has("apps/v1"), "unserved"), when(`eq .Capabilities.KubeVersion.Version "v1.34.9-eks-1"`, "version"),
		fixture.ConfigMap(`{{ (lookup "v1" "ConfigMap" "x" (lookup "v1" "ConfigMap" "x" "c").next).next }} `, ""), when(`lookup "v1" "Secret" "x" "s"`, "secret"),
		needs(has("later.io/v1"))+fixture.Object("later.io/v1", "Probe", "later", "", ""))
	d, _ := fixture.Rendered(t, sources, fixture.Set("{name: app}"), fixture.Addon("app", "steps: ["+askingStep("")+"]"))
	renderer, g := render.New(engine.Local(), sources), NewWithT(t)
	ask := func(live *liveCluster) []render.Release {
		releases, err := (&render.Inquiry{Live: live}).Render(t.Context(), d.Revision, render.Cluster{}, func(c render.Cluster) ([]render.Release, error) {
			return renderer.On(c).Addon(t.Context(), d.Revision, d.Target)
		})
		g.Expect(err).NotTo(HaveOccurred())
		return releases
	}
	live := &liveCluster{}
	releases := ask(live)
	g.Expect(objectNames(releases)).To(Equal("always served version cnn later"))
	g.Expect(objectNames(render.Installable(releases))).To(Equal("always served version cnn"))
	g.Expect(live.read).To(Equal([]string{"ConfigMap x/c", "ConfigMap x/cn"}))
	g.Expect(releases[0].Incomplete).To(BeFalse())

	releases = ask(&liveCluster{err: errors.New("no route")})
	g.Expect(objectNames(releases)).To(Equal("always unserved later"))
	g.Expect(releases[0].Incomplete).To(BeTrue())

	live, d.Revision.ServiceAccount = &liveCluster{}, "limited"
	ask(live)
	g.Expect(live.read).To(BeEmpty())
}
