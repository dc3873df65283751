package plan_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

const (
	allOpen  = "allowAllInClusterTraffic: true"
	onlyIPIP = `allNodesSecurityGroupRules: [{direction: ingress, protocol: tcp}, {direction: ingress, protocol: "4"}]`
)

func onOpenStack(groups, annotations string) string {
	return `
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: c, annotations: {` + annotations + `}},
 spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackCluster, name: c}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackCluster
metadata: {name: c}
spec: {managedSecurityGroups: {` + groups + "}}\n"
}

func TestARunningNetworkKeepsItsMode(t *testing.T) {
	older, newer := fixture.Addon("a", "role: cni"), fixture.Addon("a", `role: cni, valuesTemplate: "mode: {{ toJson .Facts.Encapsulation }}"`)
	for name, c := range map[string]struct {
		addon, from, to, annotations, want string
		lost                               bool
	}{
		"the add-on learns of the fact":  {addon: older, from: onlyIPIP, to: onlyIPIP},
		"and the record is lost":         {addon: older, from: onlyIPIP, to: onlyIPIP, lost: true},
		"VXLAN is opened":                {addon: newer, from: onlyIPIP, to: allOpen, want: "ipip"},
		"a kept mode, and a lost record": {addon: newer, from: onlyIPIP, to: allOpen, want: "ipip", lost: true},
		"VXLAN is closed":                {addon: newer, from: allOpen, to: onlyIPIP},
		"an annotation switches it":      {addon: older, from: onlyIPIP, to: onlyIPIP, annotations: v1alpha1.FactPrefix + "encapsulation: ipip", want: "ipip"},
	} {
		t.Run(name, func(t *testing.T) {
			h := running(t, c.addon, fixture.Set("{name: a}"), onOpenStack(c.from, ""))
			if a := &h.record.Addons[0]; c.lost {
				a.Hash, a.Inputs = revision.TargetID(a.Target), ""
			}
			p := h.pass(newer, fixture.Set("{name: a}"), onOpenStack(c.to, c.annotations))
			NewWithT(t).Expect(p.Addons[0].Target.Inputs).To(Equal(`{"Facts":{"Encapsulation":"`+c.want+`"}}`), messages(p))
		})
	}
}

func TestReadingOpenStacksRulesChangesNoRunningTarget(t *testing.T) {
	g, addon := NewWithT(t), fixture.Addon("a", `valuesTemplate: "all: {{ toJson .Facts.CNIIngressRules }}"`)
	h := running(t, addon, fixture.Set("{name: a}"), onOpenStack(allOpen, ""))
	g.Expect(summary(h.pass(addon, fixture.Set("{name: a}"), onOpenStack(onlyIPIP, "")))).To(Equal("a Deliver"))
	g.Expect(h.queued).To(BeEmpty())
	h.pass(addon, fixture.Set("{name: a, values: {b: 1}}"), onOpenStack(onlyIPIP, ""))
	g.Expect(h.queued["a"].Target.Inputs).To(ContainSubstring("tcp"))
}

func TestAnUnknownLaterFactHoldsOnlyWhatNamesIt(t *testing.T) {
	for field, want := range map[string]string{
		`skip: "{{ $f := .Facts }}{{ $f.Region | trunc 0 }}"`:                                "a Deliver",
		`valuesFrom: [{clusterSecret: "{{ $f := .Facts }}{{ $f.Region }}", optional: true}]`: "a Deliver",
		`skip: "{{ $f := .Facts }}{{ $f.IdentitySecret }}"`:                                  "a Error FactUnknown",
	} {
		in := inputOf(t, shape{}.String(), fixture.Set("{name: a}"), fixture.Addon("a", field))
		in.View.Unknown = map[string]string{"Facts.IdentitySecret": "it cannot be read"}
		NewWithT(t).Expect(summary(planFor(t, in))).To(Equal(want), field)
	}
}

func TestALaterFactIsRecordedOnlyIfNamed(t *testing.T) {
	for _, template := range []string{"{{ toJson .Facts }}", "{{ $f := .Facts }}{{ $f.KubeletDir }}", `{{ get .Facts "KubeletDir" }}`} {
		p := planFor(t, inputOf(t, shape{}.String(), fixture.Set("{name: a}"), fixture.Addon("a", "valuesTemplate: 'x: "+template+"'")))
		g := NewWithT(t)
		g.Expect(summary(p)).To(Equal("a Deliver"), messages(p))
		g.Expect(strings.Contains(p.Addons[0].Target.Inputs, "KubeletDir")).To(Equal(strings.Contains(template, "KubeletDir")), template)
	}
}

func TestAChanceMentionOfALaterFactChangesNoRunningTarget(t *testing.T) {
	addon := fixture.Addon("a", `valuesTemplate: "x: {{ toJson .Facts }} # not for .OpenShift"`)
	h := running(t, addon, fixture.Set("{name: a}"), shape{}.String())
	g, a := NewWithT(t), &h.record.Addons[0]
	g.Expect(a.Inputs).To(ContainSubstring(`"OpenShift":false,`))
	a.Inputs = strings.Replace(a.Inputs, `"OpenShift":false,`, "", 1) // as the first release recorded it
	g.Expect(summary(h.pass(addon, fixture.Set("{name: a}"), shape{}.String()))).To(Equal("a Deliver"))
	g.Expect(h.queued).To(BeEmpty())
}
