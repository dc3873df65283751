package render_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestAPatchCanBeATemplate(t *testing.T) {
	g := NewWithT(t)
	templated := func(patch string) string { return strings.Replace(patch, "{", "{template: true, ", 1) }
	set := fixture.Set("{name: a, values: {v: plain}, valuesFrom: [{secret: s, key: k, path: hidden}], patches: [" +
		templated(addArgument("{{ toJson .Cluster.metadata.name }}")) + ", " + templated(addArgument(`{{ dig "hidden" "unseen" .Values | toJson }}`)) + ", " +
		templated(patch("kind: Job", "{{ if false }}a{{ end }}\n")) + ", " + addArgument(`"{{ .x }}"`) +
		"], overrides: [{selector: {}, patches: [" + templated(addArgument("{{ toJson .Facts.KubeletDir }}")) + "]}]}")
	addon := steps(withPatches(fixture.Step("s", workload), templated(addArgument("{{ print .Values.v .Facts.Hosted | toJson }}"))))
	_, releases := fixture.Rendered(t, nil, set, addon, fixture.Secret("s", "k: hunter22"))
	g.Expect(jsonOf(releases)).To(ContainSubstring(`"args":["base","plainfalse","c","unseen","{{ .x }}","/var/lib/kubelet"]`))

	broken := fixture.Preview(t, nil, fixture.Set("{name: a}"), addon)
	g.Expect(broken.Plan.Addons[0].Message).To(And(ContainSubstring("step s: patches[0]"), ContainSubstring(`"v"`)))
}
