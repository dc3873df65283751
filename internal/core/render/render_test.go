package render_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const chartStep = `{name: chart, helm: {repo: "https://example.com", chart: app, version: 1.0.0}}`

var justA = fixture.Set("{name: a}")

func steps(list ...string) string { return fixture.Addon("a", "steps: ["+strings.Join(list, ", ")+"]") }

func template(text string) string {
	return "{name: main, manifests: [{template: true, inline: " + fixture.Quote(text) + "}]}"
}

func app(files map[string]string) fixture.Chart { return fixture.Chart{Name: "app", Files: files} }

func dataOf(t *testing.T, object render.Object) map[string]any {
	t.Helper()
	var decoded struct{ Data map[string]any }
	NewWithT(t).Expect(json.Unmarshal(object.JSON, &decoded)).To(Succeed())
	return decoded.Data
}

// layout is one line for each release.
func layout(releases []render.Release) []string {
	var lines []string
	for _, r := range releases {
		lines = append(lines, fmt.Sprintf("%s %s/%s: %s", r.Step, r.Namespace, r.Name, strings.Join(r.Inventory(), ", ")))
	}
	return lines
}

func TestTextThatIsNoTemplateArrivesByteForByte(t *testing.T) {
	for _, text := range []string{"${HOME} $$ ${A:-b}", "{{ .Values.x }} {{ broken", "<no value>", "a\r\n\tb \n\n", "---\n...\n", "1.30", "yes", "é😀\u2028<&>"} {
		document := fixture.ConfigMap("m", "text: "+fixture.Quote(text))
		quoted := fixture.Quote(document)
		for name, step := range map[string]string{
			"inline":    fixture.Step("s", document),
			"configMap": "{name: s, manifests: [{configMap: source}]}",
			"secret":    "{name: s, manifests: [{secret: source}]}",
			"kustomize": `{name: s, kustomize: {files: {kustomization.yaml: "resources: [m.yaml]", m.yaml: ` + quoted + "}}}",
		} {
			_, releases := fixture.Rendered(t, nil, justA, steps(step), fixture.ConfigMap("source", "m: "+quoted), fixture.Secret("source", "m: "+quoted))
			NewWithT(t).Expect(dataOf(t, releases[0].Objects[0])["text"]).To(Equal(text), name)
		}
	}
}

func TestAClustersTextStaysText(t *testing.T) {
	for _, text := range []string{"true", "1.30", "0644", "null", "", "a: b\ninjected: c", "{{ .Version }}", `"quoted" #`, "[x]"} {
		_, releases := fixture.Rendered(t, nil,
			fixture.Cluster{Labels: `flag: "true"`, Annotations: "note: " + fixture.Quote(text)}.String(),
			fixture.Set(`{name: a, valuesTemplate: "note: {{ .Cluster.metadata.annotations.note }}"}`),
			steps(template("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\ndata:\n  flag: {{ .Cluster.metadata.labels.flag }}\n  note: {{ .Values.note }}\n")))
		NewWithT(t).Expect(dataOf(t, releases[0].Objects[0])).To(Equal(map[string]any{"flag": "true", "note": text}))
	}
}

func TestValuesWeakestFirst(t *testing.T) {
	// Layer n sets the keys from n on, so key n shows that layer n beat all before it.
	layer := func(n int) string {
		var pairs []string
		for key := n; key <= 8; key++ {
			pairs = append(pairs, fmt.Sprintf("k%d: %d", key, n))
		}
		return fmt.Sprintf("{deep: {%s}, list: [%d], gone: %s }", strings.Join(pairs, ", "), n, map[bool]string{true: "null", false: "1"}[n == 8])
	}
	_, releases := fixture.Rendered(t, nil,
		fixture.Addon("a", fmt.Sprintf("steps: [%s], values: %s, valuesTemplate: %q", chartStep, layer(1), layer(2))),
		fixture.Set(fmt.Sprintf("{name: a, values: %s, valuesTemplate: %q, overrides: [{selector: {}, values: %s}, {clusterNames: [c], values: %s}, {clusterNames: [d], values: {other: 1}}],"+
			" valuesFrom: [{secret: s, key: own}, {configMap: m}]}", layer(3), layer(4), layer(5), layer(6))),
		fixture.Secret("s", fmt.Sprintf("own: %q", layer(7))), fixture.ConfigMap("m", fmt.Sprintf("values.yaml: %q", layer(8))))
	NewWithT(t).Expect(json.Marshal(releases[0].Chart.Values)).To(MatchJSON(
		`{"deep": {"k1": 1, "k2": 2, "k3": 3, "k4": 4, "k5": 5, "k6": 6, "k7": 7, "k8": 8}, "list": [8], "gone": null}`))
}

func crd(kind, scope string) string {
	return fixture.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", strings.ToLower(kind)+"s.example.com", "",
		"spec: {group: example.com, scope: "+scope+", names: {kind: "+kind+"}, versions: []}")
}

func TestReleases(t *testing.T) {
	const crdLine = "apiextensions.k8s.io/v1 CustomResourceDefinition things.example.com"
	thing, m := fixture.Object("example.com/v1", "Thing", "t", "", ""), fixture.ConfigMap("m", "")
	mirror := fixture.Mirror(t, app(map[string]string{
		"crds/thing.yaml": crd("Thing", "Cluster"), "templates/thing.yaml": thing,
		"templates/hook.yaml": fixture.Object("batch/v1", "Job", "hook", "annotations: {helm.sh/hook: pre-install}", ""),
	}))
	for name, c := range map[string]struct {
		addon string
		want  []string
	}{
		"defaults":        {"", []string{"main default/a-main: v1 ConfigMap default/a"}},
		"CRDs come first": {"steps: [" + fixture.Step("s", thing, crd("Thing", "Cluster")) + "]", []string{"s-crds default/a-s-crds: " + crdLine, "s default/a-s: example.com/v1 Thing t"}},
		"CRDs alone": {"namespace: x, steps: [" + fixture.Step("s", crd("Thing", "Namespaced")) + ", " + fixture.Step("t", thing) + "]",
			[]string{"s x/a-s: " + crdLine, "t x/a-t: example.com/v1 Thing x/t"}},
		"a chart keeps its CRDs and loses its hooks": {"steps: [" + chartStep + "]", []string{"chart default/a-chart: " + crdLine + ", example.com/v1 Thing t"}},
		"scopes": {"namespace: x, steps: [" + fixture.Step("s", fixture.Object("rbac.authorization.k8s.io/v1", "ClusterRole", "x/r", "", ""), fixture.ConfigMap("z/m", ""), m) + "]",
			[]string{"s x/a-s: rbac.authorization.k8s.io/v1 ClusterRole r, v1 ConfigMap x/m, v1 ConfigMap z/m"}},
		"an exact repeat": {"steps: [" + fixture.Step("s", m, m) + "]", []string{"s default/a-s: v1 ConfigMap default/m"}},
		"steps by version": {`versions: [{version: v2.0.0-rc.1}], steps: [{name: old, versions: "<2", manifests: [{configMap: m}]},` +
			`{name: new, versions: ">=2", releaseName: r, namespace: x, manifests: [{inline: ` + fixture.Quote(m) + "}]}]", []string{"new x/r: v1 ConfigMap x/m"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, releases := fixture.Rendered(t, mirror, justA, fixture.Addon("a", c.addon), m)
			NewWithT(t).Expect(layout(releases)).To(Equal(c.want))
		})
	}
}

// noise is text that does not compress.
func noise(kib int) string {
	var random []byte
	for block := sha256.Sum256(nil); len(random) < kib<<10*3/4; block = sha256.Sum256(block[:]) {
		random = append(random, block[:]...)
	}
	return base64.RawURLEncoding.EncodeToString(random)
}

func TestWhatCannotBeRendered(t *testing.T) {
	m := fixture.ConfigMap("m", "")
	mirror := fixture.Mirror(t, app(map[string]string{"values.schema.json": `{"required": ["size"]}`}),
		fixture.Chart{Name: "large", Files: map[string]string{"files/blob": noise(1100), "templates/m.yaml": m}})
	helm := func(fields string) string { return steps("{name: s, helm: {" + fields + "}}") }
	for want, documents := range map[string]string{
		"ConfigMap default/m is rendered twice, by step s and by step t": steps(fixture.Step("s", m), fixture.Step("t", fixture.ConfigMap("m", "a: b"))),
		"both have the name s-crds":                                      steps(fixture.Step("s", m, crd("Thing", "Cluster")), fixture.Step("s-crds", m)),
		"step main: manifests[0].inline: line 1: .Values.x":              steps(template("{{ .Values.x }}")),
		`function "env" not defined`:                                     steps(template(`{{ env "HOME" }}`)),
		"step s: ConfigMap default/source, key b: line 1":                steps("{name: s, manifests: [{configMap: source}]}") + fixture.ConfigMap("source", "b: 'kind: ['"),
		"step s: kustomize:":                                             steps(`{name: s, kustomize: {files: {kustomization.yaml: "resources: [gone.yaml]"}}}`),
		"needs a numbered version":                                       steps(`{name: s, versions: ">=2", manifests: [{inline: "#"}]}`),
		"the chart has no version":                                       helm(`repo: "https://example.com", chart: app`),
		"has no app-2.0.0.tgz":                                           helm(`repo: "https://example.com", chart: app, version: 2.0.0`),
		"size":                                                           steps(chartStep),
		"step s: the URL has {{ .Version }}":                             helm(`chart: "https://example.com/app-{{ .Version }}.tgz"`),
		"manifests[0].url: the URL has {{ .Version }}":                   steps(`{name: s, manifests: [{url: "https://example.com/{{ .Version }}/a.yaml"}]}`),
		"step large: its Helm release would take about":                  steps(fixture.Step("large", fixture.ConfigMap("m", "a: "+noise(700)))),
		"step s: its Helm release would take about":                      helm(`repo: "https://example.com", chart: large, version: 1.0.0`),
		"must fit in one Secret of 1 MiB; move the rest":                 steps(fixture.Step("s", fixture.Secret("s", "a: "+strings.Repeat("x", 950<<10)))),
	} {
		t.Run(want, func(t *testing.T) {
			NewWithT(t).Expect(fixture.Preview(t, mirror, justA, documents).Plan.Addons[0].Message).To(ContainSubstring(want))
		})
	}
}

func TestLargeContentThatCompressesPasses(t *testing.T) {
	_, releases := fixture.Rendered(t, nil, justA, steps(fixture.Step("s", fixture.ConfigMap("m", "a: "+strings.Repeat("x", 900<<10)))))
	NewWithT(t).Expect(releases[0].Objects).To(HaveLen(1))
}

func TestCalicosCRDChartFits(t *testing.T) {
	g := NewWithT(t)
	_, releases := fixture.Rendered(t, fixture.Folder(t, testdata.Path(t, "upstream")),
		fixture.Cluster{Annotations: "facts.fitout.cluster.x-k8s.io/cni: none"}.String(), fixture.Set("{name: calico, version: v3.32.1}"))
	total := 0
	for _, object := range releases[0].Objects {
		total += len(object.JSON)
	}
	g.Expect(releases[0].Name).To(Equal("calico-crds"))
	g.Expect(total).To(BeNumerically(">", 1<<20), "it fits only because Helm compresses it")
	g.Expect(releases[0].Chart.Values).To(BeNil(), "a change of values must not upgrade the CRDs")
}

func TestImageRegistry(t *testing.T) {
	data := map[string]string{
		"quay.io/org/app:v1":                     "mirror.example/k8s/org/app:v1",
		"quay.io/org/app@sha256:ab":              "mirror.example/k8s/org/app@sha256:ab",
		"--image=quay.io/org/app":                "--image=mirror.example/k8s/org/app",
		"a\nquay.io/org/app:1,quay.io/org/app:2": "a\nmirror.example/k8s/org/app:1,mirror.example/k8s/org/app:2",
		"library/nginx:1":                        "mirror.example/k8s/library/nginx:1",
		"quay.io/org/app-two:v1":                 "quay.io/org/app-two:v1",
		"https://quay.io/org/app":                "https://quay.io/org/app",
	}
	for from, want := range data {
		_, releases := fixture.Rendered(t, nil,
			fixture.Own("AddonSet", "set", "clusters: {selector: {}}, imageRegistry: mirror.example/k8s/, addons: [{name: a}]"),
			fixture.Addon("a", "images: [{repository: quay.io/org/app}, {repository: library/nginx}], steps: ["+fixture.Step("s", fixture.ConfigMap("m", "image: "+fixture.Quote(from)))+"]"))
		NewWithT(t).Expect(dataOf(t, releases[0].Objects[0])["image"]).To(Equal(want))
	}
}

func TestOnlyAFailedDownloadIsASourceError(t *testing.T) {
	g := NewWithT(t)
	d, partial := fixture.Rendered(t, nil, justA, steps(chartStep))
	g.Expect(partial[0].Partial).To(BeTrue())
	_, err := render.New(engine.Local(), fixture.Mirror(t)).Addon(t.Context(), d.Revision, d.Target)
	g.Expect(errors.As(err, &render.SourceError{})).To(BeTrue())
	_, err = render.New(engine.Local(), fixture.Mirror(t, app(map[string]string{"templates/a.yaml": `{{ fail "no" }}`}))).Addon(t.Context(), d.Revision, d.Target)
	g.Expect(err).To(HaveOccurred())
	g.Expect(errors.As(err, &render.SourceError{})).To(BeFalse())
}

func TestAnInterruptedRenderIsNotRemembered(t *testing.T) {
	g := NewWithT(t)
	d, _ := fixture.Rendered(t, nil, justA, steps(template(fixture.ConfigMap("m", ""))))
	renderer := render.New(engine.Local(), nil)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := renderer.Addon(cancelled, d.Revision, d.Target)
	g.Expect(err).To(MatchError(context.Canceled))
	g.Expect(renderer.Addon(t.Context(), d.Revision, d.Target)).To(HaveLen(1))
}
