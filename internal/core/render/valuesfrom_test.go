package render_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestTheOrderOfValuesFrom(t *testing.T) {
	mirror := fixture.Mirror(t, app(map[string]string{"templates/a.yaml": "# {{ .Values.a }}\n" + fixture.ConfigMap("a", "")}))
	_, releases := fixture.Rendered(t, mirror,
		fixture.Addon("a", "steps: ["+chartStep+"], valuesFrom: [{clusterSecret: addon}]"),
		fixture.Set(`{name: a, valuesFrom: [{configMap: entry}, {secret: gone, optional: true}, {configMap: entry, key: gone, path: a, optional: true}], overrides: [
			{selector: {}, values: {a: inline}, valuesFrom: [{secret: first}]},
			{clusterNames: [other], valuesFrom: [{clusterConfigMap: gone}]},
			{selector: {}, valuesFrom: [{clusterConfigMap: second}]}]}`),
		fixture.Labelled(fixture.Secret("addon", "values.yaml: '{a: addon, b: addon, c: addon, d: addon}'")),
		fixture.ConfigMap("entry", "values.yaml: '{b: entry, c: entry, d: entry}'"),
		fixture.Secret("first", "values.yaml: '{c: first, d: first}'"),
		fixture.Labelled(fixture.ConfigMap("second", "values.yaml: '{d: second}'")))
	NewWithT(t).Expect(releases[0].Chart.Values).To(Equal(map[string]any{"a": "addon", "b": "entry", "c": "first", "d": "second"}))
}

func TestTextAtAPathStaysThatString(t *testing.T) {
	mirror := fixture.Mirror(t, app(map[string]string{"templates/a.yaml": "# {{ toJson .Values.auth }}\n" + fixture.ConfigMap("a", "")}))
	for _, text := range []string{"", "true", "0123", "null", "a: b\n", " {x} #", "\"é\"\r\n"} {
		for _, from := range []string{"secret", "clusterSecret"} {
			_, releases := fixture.Rendered(t, mirror, steps(chartStep), fixture.Labelled(fixture.Secret("s", "k: "+fixture.Quote(text))),
				fixture.Set(`{name: a, values: {auth: {user: u}}, valuesFrom: [{`+from+`: s, key: k, path: 'auth.example\.com/token'}]}`))
			g := NewWithT(t)
			g.Expect(releases[0].Chart.Values).To(Equal(map[string]any{"auth": map[string]any{"user": "u", "example.com/token": text}}))
			g.Expect(releases[0].Secret).To(BeTrue())
		}
	}
}

func TestTheClustersOwnManifests(t *testing.T) {
	own := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: private}\ndata:\n  a: {{ .Cluster.metadata.name }}\n"
	_, releases := fixture.Rendered(t, nil, justA, steps(`{name: s, manifests: [{clusterSecret: "{{ .Cluster.metadata.name }}-s", template: true}, {clusterConfigMap: m}]}`),
		fixture.Labelled(fixture.Secret("c-s", "k: "+fixture.Quote(own))), fixture.Labelled(fixture.ConfigMap("m", "k: "+fixture.Quote(fixture.ConfigMap("public", "")))))
	NewWithT(t).Expect(releases[0].Objects).To(HaveExactElements(
		And(HaveField("Secret", true), HaveField("JSON", ContainSubstring(`"a":"c"`))), And(HaveField("Secret", false), HaveField("Name", "public"))))
}

func TestErrorsHideEverySourcesSecret(t *testing.T) {
	for _, entry := range []string{"valuesFrom: [{clusterSecret: s, key: k, path: token}]", "overrides: [{selector: {}, valuesFrom: [{secret: s, key: k, path: token}]}]"} {
		result := fixture.Preview(t, nil, fixture.Set("{name: a, "+entry+"}"), steps(template(`{{ fail .Values.token }}`)), fixture.Labelled(fixture.Secret("s", "k: "+marker)))
		target, _ := json.Marshal(result.Plan.Addons[0].Target)
		NewWithT(t).Expect(result.Plan.Addons[0].Message + string(target)).To(And(ContainSubstring("***"), Not(ContainSubstring(marker))))
	}
}

func TestWhatAStandInExcuses(t *testing.T) {
	const whole, one = "{secret: unknown}", "{clusterSecret: unknown, key: k, path: token}"
	for name, c := range map[string]struct {
		item, step, chart string
		want              plan.Action
		unseen            bool
	}{
		"a chart that needs nothing":    {whole, chartStep, "{{ .Values.token }}", plan.Deliver, false},
		"a chart that needs the values": {whole, chartStep, `{{ required "" .Values.token }}`, plan.Deliver, true},
		"a template that needs them":    {whole, template("{{ .Values.token }}"), "", plan.Deliver, true},
		"a chart that needs one string": {one, chartStep, `{{ required "" .Values.token }}`, plan.Deliver, false},
		"a chart that wants its form":   {one, chartStep, `{{ if ne (len .Values.token) 3 }}{{ fail "no" }}{{ end }}`, plan.Deliver, true},
		"a chart that lacks another":    {one, chartStep, `{{ required "no region" .Values.region }}`, plan.Error, false},
		"a chart that does not exist":   {whole, "{name: s, helm: {repo: 'https://example.com', chart: gone, version: 1.0.0}}", "", plan.Error, false},
		"a chart without its login":     {"", "{name: s, helm: {repo: 'https://example.com', chart: gone, version: 1.0.0, secret: unknown}}", "", plan.Deliver, true},
		"manifests that are malformed":  {whole, fixture.Step("s", "kind: ["), "", plan.Error, false},
		"manifests that are unknown":    {"", "{name: s, manifests: [{clusterSecret: unknown}]}", "", plan.Deliver, true},
	} {
		t.Run(name, func(t *testing.T) {
			mirror := fixture.Mirror(t, app(map[string]string{"templates/a.yaml": "# " + c.chart + "\n" + fixture.ConfigMap("a", "")}))
			result, g := fixture.Preview(t, mirror, fixture.Set("{name: a, valuesFrom: ["+c.item+"]}"), steps(c.step)), NewWithT(t)
			g.Expect(result.Plan.Addons[0].Action).To(Equal(c.want), result.Plan.Addons[0].Message)
			if c.want == plan.Deliver {
				g.Expect(result.Releases["a"][0].Incomplete).To(Equal(c.unseen))
			}
		})
	}
}
