package render_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestValuesKey(t *testing.T) {
	g := NewWithT(t)
	mirror := fixture.Mirror(t, fixture.Chart{Name: "app", Files: map[string]string{
		"templates/m.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {{ toJson .Values }} }",
	}})
	step := func(key string) string {
		return "{name: " + key + ", helm: {repo: 'https://example.com', chart: app, version: 1.0.0, valuesKey: " + key + "}}, "
	}
	set := fixture.Set("{name: a, values: {plain: {b: entry}, text: x}, valuesFrom: [{secret: s}]}") + fixture.Secret("s", `values.yaml: "hidden: {token: sesame}"`)
	_, releases := fixture.Rendered(t, mirror, set, fixture.Addon("a", "values: {plain: {a: addon}}, steps: ["+step("plain")+step("hidden")+step("absent")+"]"))
	for i, want := range []map[string]any{{"a": "addon", "b": "entry"}, {"token": "sesame"}, nil} {
		g.Expect(releases[i].Chart.Values).To(Equal(want))
		g.Expect([]bool{releases[i].Secret, releases[i].Objects[0].Secret}).To(HaveEach(i == 1), "only the chart that gets the token holds Secret content")
	}
	g.Expect(string(releases[0].Objects[0].JSON)).To(ContainSubstring(`"data":{"a":"addon","b":"entry"}`))

	refused := fixture.Preview(t, mirror, set, fixture.Addon("a", "steps: ["+step("text")+"]"))
	g.Expect(refused.Plan.Addons[0].Message).To(ContainSubstring("helm.valuesKey: the value of text is not a mapping"))
}
