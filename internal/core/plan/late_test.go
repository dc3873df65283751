package plan_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestFieldsThatAProviderFillsIn(t *testing.T) {
	const (
		host     = ".Cluster.spec.controlPlaneEndpoint.host"
		vpc      = ".InfraCluster.spec.network.vpc.id"
		standsIn = " is known only live, so a stand-in is used"
		waits    = "a Error FactUnknown"
		fails    = "a Error TemplateFailed"
		delivers = "a Deliver"
	)
	values := func(template string) string { return "valuesTemplate: " + fixture.Quote("x: "+template) }
	for name, c := range map[string]struct{ addon, spec, infra, offline, says, live string }{
		"the endpoint":       {addon: values("{{ " + host + " }}"), offline: delivers, says: host + standsIn, live: waits},
		"through a variable": {addon: values(`{{ $e := .Cluster.spec.controlPlaneEndpoint }}"{{ $e.host }}:{{ $e.port }}"`), offline: delivers, says: host + ", .Cluster.spec.controlPlaneEndpoint.port" + standsIn, live: waits},
		"a VPC's ID":         {addon: values("{{ " + vpc + " }}"), offline: delivers, says: vpc + standsIn, live: waits},
		"in with":            {addon: values("{{ with .InfraCluster.spec }}{{ .network.vpc.id }}{{ end }}"), offline: delivers, says: vpc + standsIn, live: waits},
		"a list":             {addon: values("{{ range .InfraCluster.spec.network.subnets }}{{ .resourceID }}{{ end }}"), offline: delivers, says: "subnets" + standsIn, live: waits},
		"another provider's": {addon: values("{{ .InfraCluster.spec.loadBalancer.address }}"), offline: delivers, says: "address" + standsIn, live: waits},
		"in skip":            {addon: `skip: '{{ if eq ` + vpc + ` "vpc-1" }}no{{ end }}'`, offline: delivers, says: vpc + standsIn, live: waits},
		"in a manifest": {
			addon:   `steps: [{name: m, manifests: [{template: true, inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {x: {{ ` + host + ` }} } }"}]}]`,
			offline: delivers, says: host + standsIn, live: waits,
		},
		"a blank endpoint": {
			addon: values("{{ .InfraCluster.spec.controlPlaneEndpoint.host }}"), infra: `, controlPlaneEndpoint: {host: "", port: 0}`,
			offline: delivers, says: "host" + standsIn, live: waits,
		},
		"blank for good": {
			addon: values("{{ .InfraCluster.spec.controlPlaneEndpoint.host }}"), infra: `, controlPlaneEndpoint: {host: "", port: 0}`,
			spec: ", controlPlaneEndpoint: {host: h, port: 1}", offline: delivers, live: delivers,
		},
		"in a given list": {
			addon: values("{{ range .InfraCluster.spec.network.subnets }}{{ .resourceID }}{{ end }}"), infra: ", network: {subnets: [{id: a}]}",
			offline: delivers, says: "subnets" + standsIn, live: waits,
		},
		"given in a list": {
			addon: values("{{ range .InfraCluster.spec.network.subnets }}{{ .id }}{{ end }}"), infra: ", network: {subnets: [{id: a}]}",
			offline: delivers, live: delivers,
		},
		"given in the file":       {addon: values("{{ " + vpc + " }}"), infra: ", network: {vpc: {id: vpc-1}}", offline: delivers, live: delivers},
		"a given endpoint":        {addon: values("{{ " + host + " }}"), spec: ", controlPlaneEndpoint: {host: h, port: 1}", offline: delivers, live: delivers},
		"optional":                {addon: values(`{{ dig "spec" "network" "vpc" "id" "none" .InfraCluster }}`), offline: delivers, live: delivers},
		"an optional endpoint":    {addon: values(`{{ dig "spec" "controlPlaneEndpoint" "host" "none" .Cluster }}`), offline: delivers, says: "the live cluster gets other values", live: delivers},
		"no provider fills it":    {addon: values("{{ .InfraCluster.spec.colour }}"), offline: fails, says: `no key "colour"`, live: fails},
		"a slip in a known path":  {addon: values("{{ .InfraCluster.spec.nettwork.vpc.id }}"), offline: fails, says: `no key "nettwork"`, live: fails},
		"a slip of a given field": {addon: values("{{ .InfraCluster.spec.network.namme }}"), infra: ", network: {name: net}", offline: fails, says: `no key "namme"`, live: fails},
		"beside a real mistake":   {addon: values("{{ " + host + " }}{{ .Facts.Nope }}"), offline: fails, says: `no key "Nope"`, live: fails},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			in := inputOf(t, fixture.Addon("a", c.addon), fixture.Set("{name: a}"),
				fixture.Object("cluster.x-k8s.io/v1beta2", "Cluster", "c", "", "spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: c}"+c.spec+"}"),
				fixture.Object("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster", "c", "", "spec: {region: eu-west-1"+c.infra+"}"))
			p := planFor(t, in)
			g.Expect(summary(p)).To(Equal(c.offline), messages(p))
			g.Expect(messages(p)).To(ContainSubstring(c.says))
			g.Expect(messages(p) == "").To(Equal(c.says == ""), messages(p))

			in.View.FromFiles = false
			p = planFor(t, in)
			g.Expect(summary(p)).To(Equal(c.live), messages(p))
			g.Expect(p.Addons[0].Target.Inputs).NotTo(ContainSubstring("known-only-live"))
			g.Expect(p.Addons[0].Now != nil).To(Equal(p.Addons[0].Action == plan.Deliver))
			g.Expect(p.Addons[0].Warnings).To(BeEmpty())
		})
	}
}

func TestSkipAndWarnAreCut(t *testing.T) {
	for _, field := range []string{"skip", "warn"} {
		p := planFor(t, inputOf(t, shape{}.String(), fixture.Set("{name: a}"), fixture.Addon("a", field+`: '{{ repeat 100000 "é" }}'`)))
		g := NewWithT(t)
		g.Expect(len(messages(p))).To(BeNumerically("~", 1000, 50))
		g.Expect(strings.TrimSpace(messages(p))).To(HaveSuffix("é…"))
	}
}
