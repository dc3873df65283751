package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func onCloud(name string) string {
	const fact = "facts.fitout.cluster.x-k8s.io/"
	return shape{Annotations: fact + "infrastructure: " + name + ", " + fact + "region: eu-west-1, " + fact + "ccm: none"}.String()
}

func TestAnAliasStandsForTheBuiltinOfTheCloud(t *testing.T) {
	const alias = "{name: cloud-controller}"
	for name, tt := range map[string]struct {
		documents []string
		want      string
	}{
		"both aliases":    {[]string{onCloud("aws"), fixture.Set(alias + ", {name: cloud-storage}")}, "aws-ccm Deliver v1.34.3; aws-ebs-csi Deliver 2.64.0"},
		"another cloud":   {[]string{onCloud("docker"), fixture.Set(alias)}, "cloud-controller Skip Skipped"},
		"a pin":           {[]string{onCloud("aws"), fixture.Set("{name: cloud-controller, version: v1.34.0}")}, "aws-ccm Deliver v1.34.0"},
		"its own entry":   {[]string{onCloud("aws"), fixture.Set(alias + ", {name: aws-ccm, version: v1.34.1}")}, "aws-ccm Deliver v1.34.1"},
		"a user's Addon":  {[]string{onCloud("aws"), fixture.Set(alias), fixture.Addon("cloud-controller", "")}, "cloud-controller Deliver"},
		"a replaced one":  {[]string{onCloud("aws"), fixture.Set(alias), fixture.Addon("aws-ccm", "")}, "aws-ccm Deliver"},
		"that, elsewhere": {[]string{onCloud("docker"), fixture.Set(alias), fixture.Addon("aws-ccm", "")}, "cloud-controller Skip Skipped"},
		"an unknown fact": {[]string{shape{Spec: "topology: {classRef: {name: k}, version: v1.34.1}"}.String(), fixture.Set(alias)}, "cloud-controller Error FactUnknown"},
		"a dependency": {
			[]string{onCloud("aws"), fixture.Set(alias + ", {name: a}"), fixture.Addon("a", "dependsOn: [cloud-controller]")}, "aws-ccm Deliver v1.34.3; a Deliver",
		},
	} {
		NewWithT(t).Expect(summary(planFor(t, inputOf(t, tt.documents...)))).To(Equal(tt.want), name)
	}
}

func TestAnAliasRemovesNothingByAccident(t *testing.T) {
	g := NewWithT(t)
	set := fixture.Set("{name: cloud-controller, removalPolicy: Uninstall}")

	h := running(t, onCloud("aws"), fixture.Set("{name: aws-ccm, removalPolicy: Uninstall}"))
	before := *h.record.DeepCopy()
	h.pass(onCloud("aws"), set)
	g.Expect(h.record).To(Equal(before), "the alias in place of the real name")
	g.Expect(h.queued).To(BeEmpty())

	h.pass(shape{Spec: "topology: {classRef: {name: k}, version: v1.34.1}"}.String(), set)
	g.Expect(h.record).To(Equal(before), "an unknown infrastructure")
	g.Expect(h.queued).To(BeEmpty())

	for range 2 {
		g.Expect(summary(h.pass(onCloud("docker"), set))).To(Equal("aws-ccm Skip Skipped; cloud-controller Skip Skipped"))
		g.Expect(h.record.Addons).To(ConsistOf(HaveField("Removal", v1alpha1.RemovalKept)), "a wrong infrastructure")
		g.Expect(h.queued).To(BeEmpty())
	}

	h = running(t, onCloud("aws"), set, fixture.Addon("cloud-controller", ""))
	before = *h.record.DeepCopy()
	g.Expect(summary(h.pass(onCloud("aws"), set))).To(Equal("cloud-controller Error InvalidEntry"))
	g.Expect(h.record).To(Equal(before), "a deleted Addon of the alias's name")
	g.Expect(h.queued).To(BeEmpty())
}
